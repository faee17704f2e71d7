#include "show/stepper/objects.h"

#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

/* A dead frame is looked for among this many of the latest calls. */
enum { RECENT_CALLS = 256 };

static void add_global(const static_variable *found, void *context)
{
    history *run = context;
    LIST_ADD(run->globals,
             (history_global){found->address, found->is_external ? "global" : "static", found->name,
                              found->function, shape_of(&run->shapes, found->type)});
}

static uint64_t global_end(const history_global *global)
{
    return global->address + global->shape->type.size;
}

/* Several units may describe one variable. */
void find_globals(session *now)
{
    history *run = now->run;
    each_static_variable(now->values, now->program.code.program, add_global, run);
    LIST_SORT_BY_KEY(run->globals);
    history_global *all = run->globals.items;
    size_t kept = 0;
    for (size_t i = 0; i < run->globals.count; i++)
        if (all[i].shape->type.size && (!kept || all[i].address >= global_end(&all[kept - 1])))
            all[kept++] = all[i];
    run->globals.count = kept;
}

static void add_argument(session *now, const char *name, uint64_t address, const type_shape *form)
{
    history *run = now->run;
    LIST_ADD(run->globals,
             (history_global){address, "argument", string_in(&run->memory, name), NULL, form});
    note_change(now, address, form->type.size);
}

/* The kernel puts them at the top of the stack, in order, so the globals stay sorted. */
void add_arguments(session *now, uint64_t count, uint64_t address)
{
    shape_table *shapes = &now->run->shapes;
    space *process = process_of(now);
    uint64_t word = machine_of(now)->word_size;
    add_argument(now, "argv", address,
                 array_shape(shapes, plain_pointer_shape(shapes, word, true), count + 1));
    for (uint64_t i = 0; i < MIN(count, MAX_ARRAY_CELLS); i++) {
        uint64_t start = word_in(process, address + i * word),
                 size = string_size_in(process, start);
        char *name = new_string("argv[%llu]", (unsigned long long)i);
        add_argument(now, name, start, array_shape(shapes, character_shape(shapes), size));
        free(name);
    }
}

/* The first global that ends after the address. */
static size_t global_from(const history *run, uint64_t address)
{
    const history_global *last = LIST_LAST_UP_TO(run->globals, address);
    return last ? (size_t)(last - run->globals.items) + (global_end(last) <= address) : 0;
}

/* How many frames, from the outermost on, end after the address. */
static size_t frames_above(const session *now, uint64_t address)
{
    size_t low = 0;
    for (size_t high = now->frames.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (frame_end(&now->frames.items[middle]) > address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Blocks that overlap are equal. */
static int compare_blocks(const void *first, const void *second)
{
    const history_block *a = first, *b = second;
    return (a->address >= b->address + (b->size ?: 1)) -
           (b->address >= a->address + (a->size ?: 1));
}

static history_block *any_block_in(const session *now, uint64_t address, uint64_t size)
{
    history_block **found =
        tfind(&(history_block){.address = address, .size = size}, &now->blocks, compare_blocks);
    return found ? *found : NULL;
}

history_block *live_block_at(const session *now, uint64_t address)
{
    history_block *block = any_block_in(now, address, 1);
    return block && block->address == address && block->freed == NO_INDEX ? block : NULL;
}

static void clear_cell(placed_shape cell, void *context)
{
    set_cell(context, cell.address, cell.lane, UNASSIGNED_VALUE);
}

/* The library may use the memory for things of its own, which count as assigned. */
void free_block(session *now, history_block *block)
{
    block->freed = next_step(now->run);
    mark_assigned(&now->bits, block->address, block->size);
    if (block->shape)
        visit_cells((placed_shape){.shape = block->shape, .address = block->address},
                    (address_range){0, UINT64_MAX}, clear_cell, now->run);
}

void forget_blocks(session *now)
{
    for (size_t i = 0; i < now->run->blocks.count; i++)
        tdelete(now->run->blocks.items[i], &now->blocks, compare_blocks);
    now->run->blocks.count = 0;
}

void add_block(session *now, const char *allocator, uint64_t address, uint64_t size)
{
    history *run = now->run;
    for (history_block *old; (old = any_block_in(now, address, size));) {
        if (old->freed == NO_INDEX) /* by a library function that we do not know */
            free_block(now, old);
        tdelete(old, &now->blocks, compare_blocks);
    }
    const live_frame *frame = top_frame(now);
    history_block made = {.address = address,
                          .size = size,
                          .allocator = allocator,
                          .index = (uint32_t)run->blocks.count,
                          .call = now->is_recording ? frame->call : 0,
                          .line = frame->line->line,
                          .first = next_step(run),
                          .freed = NO_INDEX};
    history_block *block = copy_in(&run->memory, &made, sizeof made);
    LIST_ADD(run->blocks, block);
    allocated(tsearch(block, &now->blocks, compare_blocks));
    mark_unassigned(&now->bits, address, size);
}

static memory_owner frame_owner(const session *now, uint64_t address, bool spares_top)
{
    size_t count = frames_above(now, address);
    if (!count)
        return (memory_owner){};
    const live_frame *frame = &now->frames.items[count - 1];
    bool is_top = count == now->frames.count;
    if (address >= frame->low && !(is_top && spares_top))
        return (memory_owner){OWNER_CALL, frame->call, true, frame_end(frame)};
    size_t end = now->run->calls.count;
    for (size_t i = end; i-- > end - MIN(end, RECENT_CALLS);) {
        const history_call *call = &now->run->calls.items[i];
        if (call->last != NO_INDEX && address >= call->lowest && address < call->base)
            return (memory_owner){OWNER_CALL, (uint32_t)i, false, call->base};
    }
    return (memory_owner){};
}

memory_owner owner_of(const session *now, uint64_t address, bool spares_top)
{
    const history *run = now->run;
    size_t global = global_from(run, address);
    if (global < run->globals.count && run->globals.items[global].address <= address)
        return (memory_owner){OWNER_GLOBAL, (uint32_t)global, true,
                              global_end(&run->globals.items[global])};
    const history_block *block = any_block_in(now, address, 1);
    if (block)
        return (memory_owner){OWNER_BLOCK, block->index, block->freed == NO_INDEX,
                              block->address + block->size};
    return frame_owner(now, address, spares_top);
}

static void visit_blocks(session *now, address_range range, cell_visitor *visit, void *context)
{
    const history_block *block;
    while (range.start < range.end &&
           (block = any_block_in(now, range.start, range.end - range.start))) {
        if (block->shape && block->freed == NO_INDEX)
            visit_cells((placed_shape){.shape = block->shape, .address = block->address}, range,
                        visit, context);
        visit_blocks(now, (address_range){range.start, block->address}, visit, context);
        range.start = block->address + (block->size ?: 1);
    }
}

static void visit_frames(session *now, address_range range, cell_visitor *visit, void *context)
{
    for (size_t i = frames_above(now, range.start); i--;) {
        const live_frame *frame = &now->frames.items[i];
        if (i + 1 < now->frames.count && frame_end(frame + 1) >= range.end)
            break;
        const frame_layout *layout =
            frame->layout == NO_INDEX ? NULL : layout_numbered(now->run, frame->layout);
        for (size_t j = 0; layout && j < layout->slot_count; j++) {
            const frame_slot *slot = &layout->slots[j];
            if (slot->role < SLOT_PADDING)
                visit_cells((placed_shape){.shape = slot->shape,
                                           .address = frame->base + (uint64_t)slot->offset},
                            range, visit, context);
        }
    }
}

void visit_cells_in(session *now, address_range range, cell_visitor *visit, void *context)
{
    const history *run = now->run;
    const history_global *globals = run->globals.items;
    for (size_t i = global_from(run, range.start);
         i < run->globals.count && globals[i].address < range.end; i++)
        visit_cells((placed_shape){.shape = globals[i].shape, .address = globals[i].address}, range,
                    visit, context);
    visit_blocks(now, range, visit, context);
    visit_frames(now, range, visit, context);
}
