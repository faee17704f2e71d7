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
    bool starts_at_declaration, ends_at_declaration; /* see source_call */
    cairn_frame frames[];
} frame_group;

size_t frames_of_own_part(const frame_group *group, const frame_group *callee);

/* Where a group's frames start in a trace, after those of `callee`, which may be NULL. That is 1 if
 * the first is only the head of the callee's function, whose rest the compiler split off. */
static inline size_t first_frame_after(const frame_group *group, const frame_group *callee)
{
    return group->starts_at_declaration && callee ? frames_of_own_part(group, callee) : 0;
}

/* Lasts as long as the space. NULL when memory is exhausted. */
const frame_group *frames_at(space *process, located_address where);

/* Opens no file. Its strings last as long as the space. */
cairn_frame frame_without_names(space *process, located_address where);

/* The module that one of those frames lies in, or NULL. */
const module *frame_module(const cairn_frame *frame);
