/* The calls of coroutines that have given way, until any thread resumes them. */
#pragma once

#include "lane.h"

/* A frame of the machine's, told apart from earlier ones in its place by what it returns to. */
typedef struct frame_identity {
    uintptr_t cfa;
    uintptr_t returns_to;
} frame_identity;

/* A call that owns a frame, followed by those that are inlined into it. */
typedef struct parked_frame {
    size_t count, capacity;
    shadow_frame *calls;
} parked_frame;

void park_frames(const shadow_frame *frames, size_t count);

/* NULL if there is none. Set its count to 0 on resuming it. */
parked_frame *find_parked(frame_identity identity);
