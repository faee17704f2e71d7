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
    bool ends_in_part; /* the last is what gcc split off the head of a function, as a `.part` */
    bool is_makeshift; /* made during a shortage, from symbols alone */
    atomic_uint uses;  /* of a makeshift */
    cairn_frame frames[];
} frame_group;

/* Where a group's frames start in a trace, after those of `callee`, which may be NULL. That is 1 if
 * the first is only the head of the callee's function, whose rest the compiler split off. */
static inline size_t first_frame_after(const frame_group *group, const frame_group *callee)
{
    if (!callee || !callee->ends_in_part || (group->ends_in_part && group->count == 1))
        return 0;
    const cairn_frame *head = &group->frames[0];
    return !head->exact && same_text(head->function, callee->frames[callee->count - 1].function);
}

/* Lasts as long as the space. NULL when memory is exhausted. A makeshift counts as a shortage. */
const frame_group *frames_at(space *process, located_address where);

/* Opens no file. Its strings last as long as the space. */
cairn_frame frame_without_names(space *process, located_address where);

/* The module that one of those frames lies in, or NULL. */
const module *frame_module(const cairn_frame *frame);
