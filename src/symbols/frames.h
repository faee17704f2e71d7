/* Captured addresses -> the frames that users see. Each address is resolved once. Signal-safe. */
#pragma once

#include "unwind/stack.h"

#include <cairn/trace.h>

/* One thread's frames, innermost first. */
typedef struct frame_list {
    const cairn_frame *const *frames;
    size_t count;
    walk_end end;
} frame_list;

/* The frames of one address: at least one, and all but the last are inlined. */
typedef struct frame_group {
    size_t count;
    cairn_frame frames[];
} frame_group;

/* Lasts as long as the space. NULL when memory is exhausted. */
const frame_group *frames_at(space *process, located_address where);

/* Opens no file. Its strings last as long as the space. */
cairn_frame frame_without_names(space *process, located_address where);

/* The module that one of those frames lies in, or NULL. */
const module *frame_module(const cairn_frame *frame);
