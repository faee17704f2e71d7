/* The upkeep of a thread's lanes: new chunks, a deeper shadow stack, and interrupted hooks. */
#include "thread.h"

enum { FIRST_FRAMES_SIZE = 16 * 1024 };

static const site no_site;

shadow_frame *allocate_frames(arena *memory, size_t count)
{
    char *room = arena_alloc(memory, (count + 1) * sizeof(shadow_frame));
    return room ? (shadow_frame *)(room + -(uintptr_t)room % sizeof(shadow_frame)) : NULL;
}

static bool open_chunk(thread *self)
{
    lane *to = self->lane;
    lane_position at = position_of(to) >> 32 << 32;
    if (!chunk_open(&to->chunk, &thread_number)) {
        to->chunk.head = NULL;
        return false;
    }
    /* A chunk names its own time, as an interrupted hook may have left `ticks` ahead. */
    if (!to->ticks)
        to->ticks = lane_clock(to);
    commit(to, at + (size_t)(put_event(to->chunk.data, EVENT_CLOCK, to->ticks) - to->chunk.data));
    return true;
}

static bool grow_frames(thread *self)
{
    lane *to = self->lane;
    size_t size = self->frames_size ? 2 * self->frames_size : FIRST_FRAMES_SIZE;
    /* The old ones stay, for an interrupted hook to write to. */
    shadow_frame *frames =
        size <= INT32_MAX ? allocate_frames(&self->memory, size / sizeof *frames) : NULL;
    if (!frames)
        return false;
    if (self->frames_size)
        memcpy(frames, to->frames, self->frames_size);
    else
        *frames = (shadow_frame){.site = &no_site};
    to->frames = (char *)frames;
    to->deepest = (size / sizeof(shadow_frame) - 1) * ONE_FRAME;
    self->frames_size = size;
    return true;
}

bool make_room(thread *self)
{
    lane *to = self->lane;
    lane_position at = position_of(to);
    if (at >= to->deepest && !grow_frames(self))
        return link_give_up("it is out of memory");
    if (to->chunk.head && (uint32_t)at < CHUNK_LIMIT)
        return true;
    if (to->chunk.head)
        chunk_seal(to->chunk, (uint32_t)at, 0);
    return open_chunk(self);
}

bool leave_call(thread *self, event_code code, uint64_t ticks)
{
    if (!make_room(self))
        return false;
    lane *to = self->lane;
    lane_position at = position_of(to);
    uint8_t *start = to->chunk.data + (uint32_t)at, *out = start;
    if (!(top_frame(to, at)->flags & IS_HIDDEN))
        out = put_event(out, code, ticks_until(to, ticks));
    commit(to, at - ONE_FRAME + (size_t)(out - start));
    return true;
}

bool release_interrupted_lane(lane *old)
{
    bool was_recorded = position_of(old) == old->sealed_position;
    if (old->chunk.head)
        old->chunk.head->state &= ~(uint32_t)CHUNK_PINNED;
    old->busy = old->interrupted = 0;
    return was_recorded;
}

/* A handler that left by siglongjmp never comes back, but its lane can be used again only once the
 * stack has been seen to be overwritten. */
static lane *spare_lane(thread *self, uintptr_t sp_in_use)
{
    lane *spare = NULL;
    for (lane **link = &self->old_lanes, *each; (each = *link);) {
        uintptr_t sp = each->interrupted;
        if (sp && (sp == sp_in_use || !self_is_readable(sp - sizeof sp, sizeof sp) ||
                   hook_return_address(sp) != each->hook_return))
            release_interrupted_lane(each);
        if (!spare && !each->busy && !each->interrupted) {
            spare = each;
            *link = each->next;
        } else {
            link = &each->next;
        }
    }
    return spare ? spare : arena_alloc(&self->memory, sizeof *spare);
}

bool take_over_lane(thread *self, bool owns_chunk)
{
    lane *old = self->lane, *fresh = spare_lane(self, old->busy);
    if (!fresh)
        return link_give_up("it is out of memory");
    old->sealed_position = position_of(old);
    if (owns_chunk && old->chunk.head)
        chunk_seal(old->chunk, (uint32_t)old->sealed_position, CHUNK_PINNED);
    *fresh = *old;
    fresh->busy = 0;
    fresh->chunk.head = NULL;
    old->interrupted = old->busy;
    if (self_is_readable(old->busy - sizeof old->busy, sizeof old->busy))
        old->hook_return = hook_return_address(old->busy);
    old->next = self->old_lanes;
    self->old_lanes = old;
    self->lane = fresh;
    return true;
}
