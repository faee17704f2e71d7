#include "parked.h"

/* By canonical frame address, so that a stack which is used again takes no more memory. */
static cache parked;

static void park_frame(const shadow_frame *calls, size_t count)
{
    uintptr_t cfa = frame_cfa(calls);
    parked_frame *slot = (parked_frame *)cache_get(&parked, cfa);
    if (!slot || slot->capacity < count) {
        slot = arena_alloc(&process_arena, sizeof *slot);
        if (!slot || !(slot->calls = allocate_frames(&process_arena, count)))
            return;
        slot->capacity = count;
        cache_put(&parked, &process_arena, cfa, (uintptr_t)slot);
    }
    memcpy(slot->calls, calls, count * sizeof *calls);
    slot->count = count;
}

void park_frames(const shadow_frame *frames, size_t count)
{
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && !frames[end].site->frame_bytes;)
            end++;
        park_frame(frames + first, end - first);
    }
}

parked_frame *find_parked(frame_identity identity)
{
    parked_frame *slot = (parked_frame *)cache_get(&parked, identity.cfa);
    return slot && slot->count && slot->calls->returns_to == identity.returns_to ? slot : NULL;
}
