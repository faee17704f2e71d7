/* Stacks of this process as frames, with no malloc and no lock. These change errno. */
#pragma once

#include "symbols/frames.h"
#include "unwind/capture.h"

/* The deepest stack that is followed: 128 MiB of the smallest frames. */
enum { MAX_STACK_FRAMES = 8 * 1024 * 1024 };

/* Where a stack begins: at a context if there is one, else at a call. */
typedef struct stack_origin {
    const void *ucontext;
    call_site site;
} stack_origin;

/* Captures into the room that `stack` has, or into `overflow` if the stack is deeper than that. */
void capture_whole_stack(capture *stack, const stack_origin *origin, buffer *overflow);

/* The list is allocated in `memory`. A context may be another thread's, if that stays stopped. */
frame_list frames_from_origin(const stack_origin *origin, arena *memory);

/* The frames of a return address into a module that stays loaded. NULL when memory is exhausted. */
const frame_group *frames_at_lasting_address(const void *address);

void print_trace_to(int fd, frame_list frames, const cairn_format *format);
