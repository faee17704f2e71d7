/* One thread's recording: its lanes, chunks and shadow stack. For the slow path, which runs with
 * signals blocked. */
#pragma once

#include "lane.h"

typedef struct thread {
    lane *lane;
    lane *old_lanes; /* interrupted ones, and spares */
    size_t frames_size;
    arena memory;

    volatile uintptr_t landing; /* of a jump since the last hook: its stack pointer; else 0 */
    uint64_t jump_ticks;

    /* See nesting.c. */
    uintptr_t own_stack_top;
    memory_range outermost_calls;
    size_t first_foreign;
    buffer resumed;
} thread;

/* NULL sends this thread's hooks down the slow path. */
extern _Thread_local lane *current_lane;
extern _Thread_local thread *this_thread;
/* In the recording; 0 until its first chunk. */
extern _Thread_local uint32_t thread_number;

/* Calls `work` with signals blocked, on a stack of ours, in a lane that has room, and leaves errno
 * as it was. Does nothing if no recording is being made, or if the recorder itself is the caller,
 * as when the program has its own memcpy. */
void run_slow_path(void (*work)(thread *self, void *context), void *context);

/* Makes sure that one more event and frame fit. False if the recording is over. */
bool make_room(thread *self);

static inline shadow_frame *frames_of(const thread *self)
{
    return (shadow_frame *)self->lane->frames;
}

static inline size_t depth_of(const thread *self)
{
    return (size_t)(position_of(self->lane) / ONE_FRAME);
}

/* Ends the innermost call: `code` is EVENT_ABANDON or EVENT_SUSPEND. */
bool leave_call(thread *self, event_code code, uint64_t ticks);

/* Leaves a busy lane to the hook that was interrupted, and goes on in another. If that hook
 * resumes, it writes past the end of a sealed chunk and above the shadow stack, and then tries
 * again. */
bool take_over_lane(thread *self, bool owns_chunk);

/* For a hook that was interrupted: whether what it committed had reached the recording by then. */
bool release_interrupted_lane(lane *old);
