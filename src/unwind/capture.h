/* The addresses on a stack of this process, as fast as they can be had. Signal-safe, and leaves
 * errno as it was. */
#pragma once

#include "unwind/quick_walk.h"

/* Where the function that this stands in was called from. That function must not be inlined, and
 * may end with a tail call. */
#define CALL_SITE()                                                   \
    ((call_site){(uintptr_t)__builtin_return_address(0), CALLER_SP(), \
                 *(const uintptr_t *)__builtin_frame_address(0)})

void finish_capture(capture *stack, call_site *at, uintptr_t first_sp);

/* This and the next fill a capture of which only the room is set. */
static inline void capture_from_call(capture *stack, const call_site *site)
{
    call_site at = *site;
    if (!quick_walk(stack, &at))
        finish_capture(stack, &at, site->sp);
}

void capture_from_context(capture *stack, const void *ucontext);

/* What a captured address stands for, given the address before it, if any. Must be asked while its
 * module is still loaded. Changes errno. */
located_address locate_address(const void *address, const located_address *inner);
located_address locate_exact_address(const void *address);
