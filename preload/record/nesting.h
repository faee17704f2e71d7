/* Finds a call's place on the shadow stack when that and the real stack have parted: after longjmp,
 * an exception, a switch of coroutines, or in a signal handler. */
#pragma once

#include "thread.h"

/* Whether any thread has been seen on a coroutine's stack. */
extern atomic_bool has_coroutines;

/* The return addresses of calls that have been found far below their callers, on the same stack. */
extern cache far_calls;

/* Whether a call is plainly made by the innermost one that is under way, or by none. */
INLINE bool follows_top(const shadow_frame *top, const shadow_frame *frame)
{
    uintptr_t cfa = frame_cfa(frame);
    if (!top->sp)
        return cfa >= this_thread->outermost_calls.start && cfa <= this_thread->outermost_calls.end;
    if (!frame->site->frame_bytes && frame->returns_to != top->returns_to)
        return false;
    return top->sp - cfa <= NEAR_FRAME ||
           (cfa < top->sp && !has_coroutines && cache_get(&far_calls, frame->returns_to));
}

/* Whether a return is plainly that of the innermost call, whose stack alloca may have grown. */
INLINE bool returns_from_top(const shadow_frame *top, const hook_call *call)
{
    bool is_tail_call = call->pc == call->returns_to;
    uintptr_t sp = entry_sp(top, call->sp, is_tail_call);
    return top->site->function == call->function && sp <= top->sp &&
           (top->sp - sp <= NEAR_FRAME || !has_coroutines);
}

/* These take a hook_call, and record it whatever has happened since the last. */
void record_entry(thread *self, void *argument);
void record_return(thread *self, void *argument);
