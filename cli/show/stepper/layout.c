#include "show/stepper/layout.h"

#include "show/stepper/contents.h"
#include "show/stepper/objects.h"

#include <stdlib.h>
#include <sys/param.h>

/* In a longer gap, only this much at each end is searched for temporaries. */
enum { SEARCHED_GAP = 256 };

/* Variables in registers have lanes that no union reaches. */
enum { FIRST_REGISTER_LANE = 1 << 14 };

typedef LIST_OF(frame_slot) slot_list;

typedef struct draft {
    session *now;
    live_frame *frame;
    int64_t sp;
    slot_list *labelled; /* highest first */
    slot_list *in_registers;
    buffer *layout;
} draft;

variable_list variables_of(session *now, const live_frame *frame, bool is_exact)
{
    walked_frame walked = {{{frame->registers.pc, is_exact, false}, now->program.code.program},
                           frame->registers,
                           frame->base,
                           false};
    walked_stack stack = {.frames = &walked, .count = 1};
    const frame_group *calls = frames_at(process_of(now), walked.where);
    return frame_variables(now->values, (source_frame){&stack, 0, calls ? calls->count - 1 : 0},
                           &now->scratch);
}

void note_saved_slots(session *now, live_frame *frame)
{
    const machine *cpu = machine_of(now);
    for (size_t i = 0; i < now->ahead.stores.count && frame->saved_count < MAX_SAVED_SLOTS; i++) {
        const foreseen_store *made = &now->ahead.stores.items[i];
        const machine_operand *from = &made->by->operands[0];
        saved_slot slot = {(int32_t)(made->address - frame->base), SLOT_CANARY, NO_REGISTER};
        bool is_saved = frame->phase == PHASE_CALLED && made->by->operation == OP_PUSH;
        if (is_saved && from->kind == OPERAND_MEMORY) /* gcc realigns a 32-bit main's stack */
            slot.role = SLOT_RETURN_ADDRESS;
        else if (is_saved && from->kind == OPERAND_REGISTER && from->number != 0)
            slot = (saved_slot){slot.offset,
                                from->number == cpu->fp ? SLOT_SAVED_FRAME_POINTER
                                                        : SLOT_SAVED_REGISTER,
                                from->number};
        else if (!made->stored.is_canary)
            continue;
        frame->saved[frame->saved_count++] = slot;
    }
}

/* The first label for a byte counts. */
static void label(draft *made, slot_role role, int64_t offset, const char *name,
                  const type_shape *form)
{
    slot_list *slots = made->labelled;
    frame_slot slot = {role, 0, offset, form->type.size, name, form};
    size_t place = 0;
    while (place < slots->count && slots->items[place].offset >= offset + (int64_t)slot.size)
        place++;
    const frame_slot *below = place < slots->count ? &slots->items[place] : NULL;
    if (!slot.size || (below && below->offset + (int64_t)below->size > offset))
        return;
    LIST_ADD(*slots, slot);
    memmove(slots->items + place + 1, slots->items + place,
            (slots->count - 1 - place) * sizeof slot);
    slots->items[place] = slot;
}

static void label_call(draft *made)
{
    shape_table *shapes = &made->now->run->shapes;
    const user_function *function = made->frame->function;
    uint64_t word = machine_of(made->now)->word_size;
    for (size_t i = 0; i < function->argument_count; i++) {
        const passage *way = &function->arguments[i];
        if (way->is_in_memory)
            label(made, SLOT_ARGUMENT, (int64_t)way->offset, function->argument_names[i],
                  shape_of(shapes, way->type));
    }
    if (function->result.is_in_memory && word == 4)
        label(made, SLOT_ARGUMENT, 0, "(result)", plain_pointer_shape(shapes, word, false));
    label(made, SLOT_RETURN_ADDRESS, -(int64_t)word, NULL, raw_shape(shapes, word));
}

static void label_saved(draft *made)
{
    const machine *cpu = machine_of(made->now);
    shape_table *shapes = &made->now->run->shapes;
    for (size_t i = 0; i < made->frame->saved_count; i++) {
        saved_slot slot = made->frame->saved[i];
        const char *name = slot.register_number != NO_REGISTER
                               ? cpu->register_names[slot.register_number]
                           : slot.role == SLOT_RETURN_ADDRESS ? "copy"
                                                              : NULL;
        label(made, slot.role, slot.offset, name,
              slot.role == SLOT_SAVED_FRAME_POINTER
                  ? plain_pointer_shape(shapes, cpu->word_size, false)
                  : raw_shape(shapes, cpu->word_size));
    }
}

static void add_register_variable(draft *made, const variable *found)
{
    history *run = made->now->run;
    const char *text = text_of_variable(made->now, found->value);
    uint32_t lane = FIRST_REGISTER_LANE + (uint32_t)made->in_registers->count;
    LIST_ADD(*made->in_registers, (frame_slot){SLOT_IN_REGISTER, lane, -1, 0, found->name,
                                               shape_of(&run->shapes, found->value.type)});
    if (made->now->is_recording)
        set_cell(run, made->frame->base - 1, lane,
                 text ? value_index(run, &(history_value){}, text) : UNASSIGNED_VALUE);
}

/* A static local lies elsewhere, and so does a variable-length array that has not been made yet. */
static void label_variables(draft *made, bool is_exact)
{
    variable_list all = variables_of(made->now, made->frame, is_exact);
    for (const variable *next = all.items; next < all.items + all.count; next++) {
        const value_type *type = next->value.type;
        bool is_sized_late = type->is_variable && type->kind == TYPE_ARRAY;
        uint64_t address;
        if (!value_address(next->value, &address)) {
            value_state state = value_absence(next->value);
            bool is_optimised = made->frame->function->traits.is_optimised;
            if (!is_sized_late &&
                (state == VALUE_KNOWN || (state == VALUE_OPTIMIZED_OUT && is_optimised)))
                add_register_variable(made, next);
            continue;
        }
        int64_t offset = (int64_t)(address - made->frame->base);
        int64_t red_zone = is_sized_late ? 0 : (int64_t)red_zone_size(machine_of(made->now));
        if (offset >= made->sp - red_zone && address + type->size <= frame_end(made->frame))
            label(made, next->is_argument ? SLOT_ARGUMENT : SLOT_LOCAL, offset, next->name,
                  shape_of(&made->now->run->shapes, type));
    }
}

static void list_locals(session *now, const live_frame *frame)
{
    user_function *function = frame->function;
    const machine *cpu = machine_of(now);
    live_frame elsewhere = *frame;
    function->has_listed_locals = true;
    for (const code_point *point = function->body; point && point->code.size; point++) {
        elsewhere.registers.pc = point->code.address;
        variable_list all =
            point->begins_row ? variables_of(now, &elsewhere, true) : (variable_list){};
        for (const variable *next = all.items; next < all.items + all.count; next++) {
            uint64_t address;
            if (next->is_argument || next->value.type->is_variable ||
                !value_address(next->value, &address) || address >= frame->base ||
                address < frame->registers.values[cpu->sp] - red_zone_size(cpu))
                continue;
            frame_slot slot = {.offset = (int64_t)(address - frame->registers.values[cpu->fp]),
                               .name = next->name,
                               .shape = shape_of(&now->run->shapes, next->value.type)};
            bool is_new = true;
            for (size_t i = 0; i < function->locals.count; i++)
                is_new &= function->locals.items[i].offset != slot.offset;
            if (is_new)
                LIST_ADD(function->locals, slot);
        }
    }
}

/* A frame has room for the variables of all its blocks from the start. */
static void label_other_blocks(draft *made)
{
    const live_frame *frame = made->frame;
    const user_function *function = frame->function;
    int64_t fp = (int64_t)(frame->registers.values[machine_of(made->now)->fp] - frame->base);
    if (fp < made->sp || fp >= 0)
        return;
    if (!function->has_listed_locals)
        list_locals(made->now, frame);
    for (size_t i = 0; i < function->locals.count; i++) {
        const frame_slot *slot = &function->locals.items[i];
        label(made, SLOT_OUT_OF_SCOPE, fp + slot->offset, slot->name, slot->shape);
    }
}

static void append_slot(draft *made, frame_slot slot)
{
    frame_layout *layout = made->layout->data;
    frame_slot *last = layout->slot_count ? &layout->slots[layout->slot_count - 1] : NULL;
    if (last && last->role == slot.role &&
        (slot.role == SLOT_PADDING || slot.role == SLOT_UNKNOWN) && last->offset != made->sp) {
        last->offset = slot.offset;
        last->size += slot.size;
        return;
    }
    layout->slot_count++;
    append_bytes(made->layout, &slot, sizeof slot);
}

/* The size of the aligned piece that ends at `top` and is all assigned or all not. */
static uint64_t piece_below(const draft *made, int64_t top, int64_t bottom, bool *is_assigned)
{
    uint64_t end = made->frame->base + (uint64_t)top, size = machine_of(made->now)->word_size;
    for (;; size /= 2) {
        uint64_t unassigned = 0;
        if (end % size || (int64_t)size > top - bottom)
            continue;
        shadow_read(&made->now->bits, end - size, &unassigned, size);
        if (is_unwatched(made->now, end - size, size))
            unassigned = (uint64_t)low_bits(UINT64_MAX, 8 * size);
        *is_assigned = !unassigned;
        if (!unassigned || size == 1 || unassigned == low_bits(UINT64_MAX, 8 * size))
            return size;
    }
}

static void fill_gap(draft *made, int64_t start, int64_t bottom)
{
    for (int64_t top = start, size; top > bottom; top -= size) {
        int64_t floor = top > made->sp ? MAX(bottom, made->sp) : bottom;
        bool is_assigned = false;
        if (top > 0)
            size = top - bottom;
        else if (start - top >= SEARCHED_GAP && top - floor > SEARCHED_GAP)
            size = top - floor - SEARCHED_GAP;
        else
            size = (int64_t)piece_below(made, top, floor, &is_assigned);
        frame_slot slot = {SLOT_PADDING, 0, top - size, (uint64_t)size, NULL, NULL};
        if (is_assigned) {
            slot.role = SLOT_TEMPORARY;
            slot.shape = raw_shape(&made->now->run->shapes, slot.size);
        } else if (is_unwatched(made->now, made->frame->base + (uint64_t)slot.offset, slot.size)) {
            slot.role = SLOT_UNKNOWN;
        }
        append_slot(made, slot);
    }
}

static uint32_t finish_layout(draft *made)
{
    live_frame *frame = made->frame;
    const machine *cpu = machine_of(made->now);
    uint64_t fp = frame->registers.values[cpu->fp];
    bool has_fp = fp >= frame->base + (uint64_t)made->sp && fp < made->now->frames.items[0].base;
    made->layout->size = 0;
    *(frame_layout *)allocated(buffer_extend(made->layout, sizeof(frame_layout))) =
        (frame_layout){made->sp, has_fp ? (int64_t)(fp - frame->base) : 0, has_fp, 0};
    int64_t top = (int64_t)frame->function->pushed_size;
    for (size_t i = 0; i < made->labelled->count; i++) {
        frame_slot slot = made->labelled->items[i];
        fill_gap(made, top, slot.offset + (int64_t)slot.size);
        append_slot(made, slot);
        top = slot.offset;
    }
    fill_gap(made, top, made->sp);
    frame->low = frame->base + (uint64_t)MIN(top, made->sp);
    call_of(made->now, frame)->lowest = MIN(call_of(made->now, frame)->lowest, frame->low);
    for (size_t i = 0; i < made->in_registers->count; i++)
        append_slot(made, made->in_registers->items[i]);
    return pool_index(&made->now->run->layouts, made->layout->data, made->layout->size);
}

static bool overlaps_variable(const slot_list *slots, const frame_slot *slot)
{
    for (const frame_slot *own = slots->items; own < slots->items + slots->count; own++)
        if (own->offset < slot->offset + (int64_t)slot->size &&
            slot->offset < own->offset + (int64_t)own->size)
            return true;
    return false;
}

/* A variable loses its value with its block, so it has none in the next round of a loop. Below the
 * stack pointer, a call may already have taken the place of a variable-length array. */
static void end_lifetimes(const draft *made)
{
    const live_frame *frame = made->frame;
    if (frame->layout == NO_INDEX)
        return;
    const frame_layout *before = layout_numbered(made->now->run, frame->layout);
    for (const frame_slot *slot = before->slots; slot < before->slots + before->slot_count; slot++)
        if (slot->role == SLOT_LOCAL && !slot->shape->type.is_variable &&
            !overlaps_variable(made->labelled, slot))
            mark_unassigned(&made->now->bits, frame->base + (uint64_t)slot->offset, slot->size);
}

/* Both layouts descend. */
static void note_new_slots(session *now, const live_frame *frame, uint32_t earlier)
{
    static const frame_layout empty;
    const frame_layout *before = earlier == NO_INDEX ? &empty : layout_numbered(now->run, earlier);
    const frame_layout *after = layout_numbered(now->run, frame->layout);
    const frame_slot *old = before->slots, *old_end = old + before->slot_count;
    for (const frame_slot *slot = after->slots; slot < after->slots + after->slot_count; slot++) {
        while (old < old_end && old->offset > slot->offset)
            old++;
        if (slot->role < SLOT_PADDING && (old == old_end || memcmp(old, slot, sizeof *slot) != 0))
            note_change(now, frame->base + (uint64_t)slot->offset, slot->size);
    }
}

void lay_out(session *now, live_frame *frame, bool is_exact)
{
    static slot_list labelled, in_registers;
    static buffer whole;
    const machine *cpu = machine_of(now);
    draft made = {now, frame, -(int64_t)cpu->word_size, &labelled, &in_registers, &whole};
    labelled.count = in_registers.count = 0;
    label_call(&made);
    if (frame->phase == PHASE_RUNNING) {
        made.sp = MIN(made.sp, (int64_t)(frame->registers.values[cpu->sp] - frame->base));
        frame->low = frame->base + (uint64_t)made.sp;
        label_saved(&made);
        label_variables(&made, is_exact);
    }
    if (frame->phase == PHASE_RUNNING && !frame->function->traits.is_optimised) {
        end_lifetimes(&made);
        label_other_blocks(&made);
    }
    uint32_t earlier = frame->layout;
    frame->layout = finish_layout(&made);
    if (frame->layout != earlier)
        note_new_slots(now, frame, earlier);
}
