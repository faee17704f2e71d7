#include "show/stepper/layout.h"

#include "show/stepper/labels.h"

#include <sys/param.h>

/* In a longer gap, only this much at each end is searched for temporaries. */
enum { SEARCHED_GAP = 256 };

typedef struct draft {
    session *now;
    live_frame *frame;
    const frame_labels *labels;
    buffer *layout;
} draft;

static void append_slot(draft *made, frame_slot slot)
{
    frame_layout *layout = made->layout->data;
    frame_slot *last = layout->slot_count ? &layout->slots[layout->slot_count - 1] : NULL;
    if (last && last->role == slot.role &&
        (slot.role == SLOT_PADDING || slot.role == SLOT_UNKNOWN) &&
        last->offset != made->labels->sp) {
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
        int64_t floor = top > made->labels->sp ? MAX(bottom, made->labels->sp) : bottom;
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
    bool has_fp =
        fp >= frame->base + (uint64_t)made->labels->sp && fp < made->now->frames.items[0].base;
    made->layout->size = 0;
    *(frame_layout *)allocated(buffer_extend(made->layout, sizeof(frame_layout))) =
        (frame_layout){made->labels->sp, has_fp ? (int64_t)(fp - frame->base) : 0, has_fp, 0};
    int64_t top = (int64_t)frame->function->pushed_size;
    for (size_t i = 0; i < made->labels->in_memory.count; i++) {
        frame_slot slot = made->labels->in_memory.items[i];
        fill_gap(made, top, slot.offset + (int64_t)slot.size);
        append_slot(made, slot);
        top = slot.offset;
    }
    fill_gap(made, top, made->labels->sp);
    frame->low = frame->base + (uint64_t)MIN(top, made->labels->sp);
    call_of(made->now, frame)->lowest = MIN(call_of(made->now, frame)->lowest, frame->low);
    for (size_t i = 0; i < made->labels->in_registers.count; i++)
        append_slot(made, made->labels->in_registers.items[i]);
    return pool_index(&made->now->run->layouts, made->layout->data, made->layout->size);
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
    static frame_labels labels;
    static buffer whole;
    label_frame(&labels, now, frame, is_exact);
    draft made = {now, frame, &labels, &whole};
    uint32_t earlier = frame->layout;
    frame->layout = finish_layout(&made);
    if (frame->layout != earlier)
        note_new_slots(now, frame, earlier);
}
