#include "show/model/history.h"

#include "base/writer.h"

#include <stdlib.h>

void history_init(history *run)
{
    *run = (history){.ending.status = -1};
    value_index(run, &(history_value){}, "");
}

uint32_t value_index(history *run, const history_value *pointer, const char *text)
{
    char storage[256];
    writer whole = writer_to_memory(storage, sizeof storage);
    write_bytes(&whole, (const char *)pointer, sizeof *pointer);
    write_string(&whole, text);
    const char *content = allocated(writer_text(&whole));
    uint32_t index = pool_index(&run->values, content, whole.size + 1);
    writer_deinit(&whole);
    return index;
}

bool dangles(const history *run, const history_value *value, uint32_t step)
{
    if (value->owner_kind == OWNER_BLOCK)
        return run->blocks.items[value->owner]->freed <= step;
    return value->owner_kind == OWNER_CALL && run->calls.items[value->owner].last < step;
}

/* Addresses have 47 bits, and the cache wants keys that differ in their low bits but the lowest. */
static uintptr_t cell_key(uint64_t address, uint32_t lane)
{
    return (uint64_t)lane << 48 | address << 1 | 1;
}

uint32_t find_cell(const history *run, uint64_t address, uint32_t lane)
{
    return (uint32_t)cache_get(&run->cell_numbers, cell_key(address, lane)) - 1;
}

uint32_t cell_value(const history *run, uint64_t address, uint32_t lane)
{
    uint32_t index = find_cell(run, address, lane);
    return index == NO_INDEX ? UNASSIGNED_VALUE
                             : run->changes.items[run->cells.items[index].last_change].value;
}

void set_cell(history *run, uint64_t address, uint32_t lane, uint32_t value)
{
    uint32_t index = find_cell(run, address, lane);
    cell_change *last =
        index == NO_INDEX ? NULL : &run->changes.items[run->cells.items[index].last_change];
    if (value == (last ? last->value : UNASSIGNED_VALUE))
        return;
    if (last && last->step == next_step(run)) {
        last->value = value;
        return;
    }
    if (!last) {
        index = (uint32_t)run->cells.count;
        LIST_ADD(run->cells, (history_cell){.address = address, .lane = lane});
        cache_put(&run->cell_numbers, &run->memory, cell_key(address, lane), run->cells.count);
    }
    run->cells.items[index].last_change = (uint32_t)run->changes.count;
    run->cells.items[index].change_count++;
    LIST_ADD(run->changes, (cell_change){index, next_step(run), value});
}

uint32_t file_index(history *run, const char *path)
{
    for (size_t i = run->files.count; i--;)
        if (same_text(run->files.items[i].path, path))
            return (uint32_t)i;
    LIST_ADD(run->files, (history_file){.path = path});
    return (uint32_t)run->files.count - 1;
}

void add_run_note(history *run, const char *format, ...)
{
    char *text = NEW_FORMATTED(format);
    bool is_new = true;
    for (size_t i = 0; i < run->notes.count; i++)
        is_new &= !same_text(run->notes.items[i], text);
    if (is_new)
        LIST_ADD(run->notes, string_in(&run->memory, text));
    free(text);
}

static int compare_cells(const void *first, const void *second)
{
    const history_cell *a = *(const history_cell *const *)first;
    const history_cell *b = *(const history_cell *const *)second;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return (a->lane > b->lane) - (a->lane < b->lane);
}

cell_histories sort_histories(const history *run)
{
    size_t count = run->cells.count;
    cell_histories sorted = {allocate(count + 1, sizeof(void *)),
                             allocate(count + 1, sizeof(uint32_t)),
                             allocate(run->changes.count + 1, sizeof(cell_change))};
    for (size_t i = 0; i < count; i++)
        sorted.cells[i] = &run->cells.items[i];
    qsort(sorted.cells, count, sizeof(void *), compare_cells);
    uint32_t *next = allocate(count + 1, sizeof *next);
    for (size_t i = 0; i < count; i++) {
        next[sorted.cells[i] - run->cells.items] = sorted.starts[i];
        sorted.starts[i + 1] = sorted.starts[i] + sorted.cells[i]->change_count;
    }
    for (size_t i = 0; i < run->changes.count; i++)
        sorted.changes[next[run->changes.items[i].cell]++] = run->changes.items[i];
    free(next);
    return sorted;
}
