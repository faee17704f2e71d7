#include "show/stepper/labels.h"

#include "show/stepper/contents.h"

#include <sys/param.h>

/* Variables in registers have lanes that no union reaches. */
enum { FIRST_REGISTER_LANE = 1 << 14 };

typedef struct labeller {
    session *now;
    live_frame *frame;
    frame_labels *labels;
} labeller;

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
static void label(labeller *work, slot_role role, int64_t offset, const char *name,
                  const type_shape *form)
{
    slot_list *slots = &work->labels->in_memory;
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

static void label_call(labeller *work)
{
    shape_table *shapes = &work->now->run->shapes;
    const user_function *function = work->frame->function;
    uint64_t word = machine_of(work->now)->word_size;
    for (size_t i = 0; i < function->argument_count; i++) {
        const passage *way = &function->arguments[i];
        if (way->is_in_memory)
            label(work, SLOT_ARGUMENT, (int64_t)way->offset, function->argument_names[i],
                  shape_of(shapes, way->type));
    }
    if (function->result.is_in_memory && word == 4)
        label(work, SLOT_ARGUMENT, 0, "(result)", plain_pointer_shape(shapes, word, false));
    label(work, SLOT_RETURN_ADDRESS, -(int64_t)word, NULL, raw_shape(shapes, word));
}

static void label_saved(labeller *work)
{
    const machine *cpu = machine_of(work->now);
    shape_table *shapes = &work->now->run->shapes;
    for (size_t i = 0; i < work->frame->saved_count; i++) {
        saved_slot slot = work->frame->saved[i];
        const char *name = slot.register_number != NO_REGISTER
                               ? cpu->register_names[slot.register_number]
                           : slot.role == SLOT_RETURN_ADDRESS ? "copy"
                                                              : NULL;
        label(work, slot.role, slot.offset, name,
              slot.role == SLOT_SAVED_FRAME_POINTER
                  ? plain_pointer_shape(shapes, cpu->word_size, false)
                  : raw_shape(shapes, cpu->word_size));
    }
}

static void add_register_variable(labeller *work, const variable *found)
{
    history *run = work->now->run;
    const char *text = text_of_variable(work->now, found->value);
    uint32_t lane = FIRST_REGISTER_LANE + (uint32_t)work->labels->in_registers.count;
    LIST_ADD(work->labels->in_registers, (frame_slot){SLOT_IN_REGISTER, lane, -1, 0, found->name,
                                                      shape_of(&run->shapes, found->value.type)});
    if (work->now->is_recording)
        set_cell(run, work->frame->base - 1, lane,
                 text ? value_index(run, &(history_value){}, text) : UNASSIGNED_VALUE);
}

/* A static local lies elsewhere, and so does a variable-length array that has not been made yet. */
static void label_variables(labeller *work, bool is_exact)
{
    variable_list all = variables_of(work->now, work->frame, is_exact);
    for (const variable *next = all.items; next < all.items + all.count; next++) {
        const value_type *type = next->value.type;
        bool is_sized_late = type->is_variable && type->kind == TYPE_ARRAY;
        uint64_t address;
        if (!value_address(next->value, &address)) {
            value_state state = value_absence(next->value);
            bool is_optimised = work->frame->function->traits.is_optimised;
            if (!is_sized_late &&
                (state == VALUE_KNOWN || (state == VALUE_OPTIMIZED_OUT && is_optimised)))
                add_register_variable(work, next);
            continue;
        }
        int64_t offset = (int64_t)(address - work->frame->base);
        int64_t red_zone = is_sized_late ? 0 : (int64_t)red_zone_size(machine_of(work->now));
        if (offset >= work->labels->sp - red_zone && address + type->size <= frame_end(work->frame))
            label(work, next->is_argument ? SLOT_ARGUMENT : SLOT_LOCAL, offset, next->name,
                  shape_of(&work->now->run->shapes, type));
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
static void label_other_blocks(labeller *work)
{
    const live_frame *frame = work->frame;
    const user_function *function = frame->function;
    int64_t fp = (int64_t)(frame->registers.values[machine_of(work->now)->fp] - frame->base);
    if (fp < work->labels->sp || fp >= 0)
        return;
    if (!function->has_listed_locals)
        list_locals(work->now, frame);
    for (size_t i = 0; i < function->locals.count; i++) {
        const frame_slot *slot = &function->locals.items[i];
        label(work, SLOT_OUT_OF_SCOPE, fp + slot->offset, slot->name, slot->shape);
    }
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
static void end_lifetimes(const labeller *work)
{
    const live_frame *frame = work->frame;
    if (frame->layout == NO_INDEX)
        return;
    const frame_layout *before = layout_numbered(work->now->run, frame->layout);
    for (const frame_slot *slot = before->slots; slot < before->slots + before->slot_count; slot++)
        if (slot->role == SLOT_LOCAL && !slot->shape->type.is_variable &&
            !overlaps_variable(&work->labels->in_memory, slot))
            mark_unassigned(&work->now->bits, frame->base + (uint64_t)slot->offset, slot->size);
}

void label_frame(frame_labels *labels, session *now, live_frame *frame, bool is_exact)
{
    const machine *cpu = machine_of(now);
    labeller work = {now, frame, labels};
    labels->sp = -(int64_t)cpu->word_size;
    labels->in_memory.count = labels->in_registers.count = 0;
    label_call(&work);
    if (frame->phase != PHASE_RUNNING)
        return;
    labels->sp = MIN(labels->sp, (int64_t)(frame->registers.values[cpu->sp] - frame->base));
    frame->low = frame->base + (uint64_t)labels->sp;
    label_saved(&work);
    label_variables(&work, is_exact);
    if (!frame->function->traits.is_optimised) {
        end_lifetimes(&work);
        label_other_blocks(&work);
    }
}
