#include "show/stepper/contents.h"

#include "show/stepper/objects.h"
#include "values/text/value_text.h"

#include <sys/param.h>

enum { LARGEST_SCALAR = 32, X87_BYTES = 10, LONGEST_VALUE = 1024, LARGEST_IN_DECIMAL = 0xfffff };

static space *real_space(space *visible)
{
    return process_of((session *)visible);
}

static module *visible_module_at(space *visible, uint64_t address)
{
    return real_space(visible)->module_at(real_space(visible), address);
}

static bool read_visible(space *visible, uint64_t address, void *out, size_t size)
{
    session *now = (session *)visible;
    memory_owner owner = owner_of(now, address, false);
    bool may_show =
        owner.is_live ? address + size <= owner.end : visible_module_at(visible, address) != NULL;
    if (!may_show || !real_space(visible)->read(real_space(visible), address, out, size))
        return false;
    for (size_t i = 0; i < size; i++) {
        uint8_t unassigned;
        shadow_read(&now->bits, address + i, &unassigned, 1);
        if (is_unwatched(now, address + i, 1))
            return false;
        ((uint8_t *)out)[i] &= (uint8_t)~unassigned;
    }
    return true;
}

void restrict_view(session *now)
{
    space *real = process_of(now);
    now->visible = (space){.machine = real->machine,
                           .memory = real->memory,
                           .read = read_visible,
                           .module_at = visible_module_at};
}

static bool bit_at(const uint8_t *bits, uint64_t index)
{
    return bits[index / 8] >> index % 8 & 1;
}

/* A copy of some bytes as a place, in which the unassigned bits are missing. */
static value_place place_of_copy(session *now, bytes content, const uint8_t *unassigned)
{
    uint64_t bit_count = 8 * content.size;
    size_t count = 0;
    for (uint64_t bit = 0; bit < bit_count; bit++)
        count += !bit || bit_at(unassigned, bit) != bit_at(unassigned, bit - 1);
    place_piece *pieces = allocate_in(&now->scratch, count + 1, sizeof *pieces);
    for (uint64_t bit = 0, index = 0; bit < bit_count; bit++) {
        bool is_missing = bit_at(unassigned, bit);
        index += bit && is_missing != bit_at(unassigned, bit - 1);
        if (!pieces[index].bit_size++)
            pieces[index] = (place_piece){is_missing ? PIECE_MISSING : PIECE_COMPUTED, 1, bit,
                                          VALUE_UNASSIGNED, .content = content};
    }
    pieces[count] = missing_piece(VALUE_UNKNOWN);
    return (value_place){.pieces = pieces, .piece_count = count + 1};
}

static void write_address(writer *out, uint64_t address)
{
    write_string(out, "0x");
    write_hex(out, address, 0);
}

static bool has_value_at(session *now, uint64_t address)
{
    uint8_t content, unassigned;
    shadow_read(&now->bits, address, &unassigned, 1);
    return !unassigned && read_visible(&now->visible, address, &content, 1);
}

/* What we may not read is not "unreadable", and an unassigned buffer is not "", so a pointer to
 * either is left bare. */
static const char *text_of(session *now, typed_value shown)
{
    char storage[256];
    writer out = writer_to_memory(storage, sizeof storage);
    wide_number address = 0;
    if (shown.type->kind == TYPE_POINTER &&
        value_number(&now->visible, shown, &address) == VALUE_KNOWN && address &&
        !has_value_at(now, (uint64_t)address))
        write_address(&out, (uint64_t)address);
    else
        write_value_alone(&out, &now->visible, shown);
    uint32_t index = pool_index(&now->run->texts, allocated(writer_text(&out)), out.size + 1);
    writer_deinit(&out);
    return (const char *)now->run->texts.entries.items[index].data;
}

static const char *text_of_copy(session *now, const value_type *type, bytes content,
                                const uint8_t *unassigned)
{
    return text_of(now,
                   (typed_value){.type = type, .place = place_of_copy(now, content, unassigned)});
}

const char *text_of_memory(session *now, const value_type *type, uint64_t address)
{
    uint8_t content[LONGEST_VALUE], unassigned[LONGEST_VALUE];
    size_t size = MIN(type->size, sizeof content);
    space *process = process_of(now);
    shadow_read(&now->bits, address, unassigned, size);
    size = process->read(process, address, content, size) ? size : 0;
    return text_of_copy(now, type, (bytes){content, size}, unassigned);
}

const char *text_of_passage(session *now, const passage *way)
{
    uint8_t content[16] = {}, unassigned[sizeof content];
    stopped_thread thread = now->program.thread;
    if (uses_vectors(way))
        read_registers(&thread, &now->scratch);
    read_passage(way, &thread, &now->ahead, content, unassigned, &now->scratch);
    size_t size = way->register_count ? MIN(way->type->size, sizeof content) : 0;
    return text_of_copy(now, way->type, (bytes){content, size}, unassigned);
}

const char *text_of_variable(session *now, typed_value placed)
{
    const place_piece *first = placed.place.pieces;
    if (!first)
        return text_of_memory(now, placed.type, placed.place.address);
    bool is_unassigned =
        first->kind == PIECE_REGISTER && first->register_number < GENERAL_COUNT &&
        low_bits(now->ahead.registers[first->register_number].unassigned, 8 * placed.type->size);
    return is_unassigned ? NULL : text_of(now, placed);
}

typedef struct refresh {
    session *now;
    bool is_new_frame;
} refresh;

/* The first pointer with a type tells what a block holds. */
static void learn_block_type(session *now, history_block *block, const type_shape *pointer)
{
    const type_shape *target = target_shape(&now->run->shapes, pointer);
    block->shape = target ? block_shape(&now->run->shapes, target, block->size) : NULL;
    if (block->shape)
        note_change(now, block->address, block->size);
}

static const stored_word *word_stored_at(const session *now, uint64_t address)
{
    for (size_t i = now->stored.count; i--;)
        if (now->stored.items[i].address == address)
            return &now->stored.items[i];
    return NULL;
}

void note_store(session *now, const foreseen_store *made)
{
    note_write(now, made->address, made->size);
    if (!now->is_recording || made->size != machine_of(now)->word_size)
        return;
    const stored_word *source = word_stored_at(now, made->stored.origin);
    uint32_t copy_of = source ? source->copy_of : cell_value(now->run, made->stored.origin, 0);
    LIST_ADD(now->stored, (stored_word){made->address, copy_of});
}

/* A pointer may be just past the end of an array. But past a global there may be a string or a
 * variable of the library, and past `argv` lies the environment. */
static memory_owner owner_before(const refresh *task, const type_shape *pointer, uint64_t address)
{
    memory_owner owner = owner_of(task->now, address - 1, task->is_new_frame);
    if (owner.kind != OWNER_GLOBAL)
        return owner;
    const history_global *global = &task->now->run->globals.items[owner.index];
    bool is_its_end = global->shape->element && !same_text(global->kind, "argument") &&
                      global->shape->element->type.size == pointer->type.target->size;
    return is_its_end ? owner : (memory_owner){};
}

/* A copy of a dangling pointer dangles too, whatever lies at that address by now. */
static void follow_pointer(const refresh *task, placed_shape cell, uint64_t address,
                           history_value *found)
{
    session *now = task->now;
    const type_shape *pointer = cell.shape;
    const stored_word *stored = word_stored_at(now, cell.address);
    const history_value *source = stored ? value_numbered(now->run, stored->copy_of) : NULL;
    if (source && source->to == address && dangles(now->run, source, next_step(now->run))) {
        *found = *source;
        return;
    }
    memory_owner owner = owner_of(now, address, task->is_new_frame);
    owner = owner.kind ? owner : owner_before(task, pointer, address);
    history_block *block = owner.kind == OWNER_BLOCK ? live_block_at(now, address) : NULL;
    if (block && !block->shape)
        learn_block_type(now, block, pointer);
    if (owner.kind)
        *found = (history_value){owner.kind, owner.index, address};
}

static void write_raw(writer *out, uint64_t number)
{
    if (number <= LARGEST_IN_DECIMAL)
        write_decimal(out, number);
    else
        write_address(out, number);
}

static uint32_t value_of_cell(const refresh *task, placed_shape cell, bytes content)
{
    session *now = task->now;
    const value_type *type = &cell.shape->type;
    if (is_unwatched(now, cell.address, content.size))
        return value_index(now->run, &(history_value){}, "<unknown>");
    uint64_t number = 0;
    memcpy(&number, content.data, MIN(content.size, sizeof number));
    bool is_pointer = type->kind == TYPE_POINTER && number;
    history_value pointer = {};
    if (is_pointer)
        follow_pointer(task, cell, number, &pointer);
    char storage[256];
    writer out = writer_to_memory(storage, sizeof storage);
    place_piece copy = {PIECE_COMPUTED, ALL_BITS, .content = content};
    if (shape_is_raw(cell.shape))
        write_raw(&out, number);
    else if (is_pointer && (pointer.owner_kind || !visible_module_at(&now->visible, number)))
        write_address(&out, number);
    else
        write_value_alone(&out, &now->visible,
                          (typed_value){type, {0, &copy, 1}, cell.bit_offset, cell.bit_size});
    uint32_t index = value_index(now->run, &pointer, allocated(writer_text(&out)));
    writer_deinit(&out);
    return index;
}

static bool is_assigned(const session *now, placed_shape cell, size_t size)
{
    bit_mask unassigned = 0;
    bool is_long_double = cell.shape->type.is_x87;
    shadow_read(&now->bits, cell.address, &unassigned,
                is_long_double ? X87_BYTES : MIN(size, sizeof unassigned));
    return !(cell.bit_size ? low_bits(unassigned >> cell.bit_offset, cell.bit_size) : unassigned);
}

static void refresh_cell(placed_shape cell, void *context)
{
    const refresh *task = context;
    space *process = process_of(task->now);
    uint8_t content[LARGEST_SCALAR];
    size_t size = MIN(placed_size(cell), sizeof content);
    bool has_value =
        is_assigned(task->now, cell, size) && process->read(process, cell.address, content, size);
    set_cell(task->now->run, cell.address, cell.lane,
             has_value ? value_of_cell(task, cell, (bytes){content, size}) : UNASSIGNED_VALUE);
}

/* The list grows when a block gets its type. */
void record_changes(session *now, bool is_new_frame)
{
    refresh task = {now, is_new_frame};
    for (size_t i = 0; i < now->changed.count; i++)
        visit_cells_in(now, now->changed.items[i], refresh_cell, &task);
    now->changed.count = now->stored.count = 0;
}
