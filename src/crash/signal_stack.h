/* Stacks for signal handlers, one for each thread. */
#pragma once

#include <stddef.h>

/* The program's own handlers run on it too, if they ask for a signal stack. */
enum { SIGNAL_STACK_SIZE = 128 * 1024 };

/* The lowest address of `size` bytes above an inaccessible page; NULL when memory is exhausted. */
void *guarded_stack_new(size_t size);

/* NULL when memory is exhausted. */
void *signal_stack_new(void);
void signal_stack_free(void *stack);

/* Takes over `stack`, for this thread until it ends, unless it has one. Returns 0 or an errno. */
int signal_stack_adopt(void *stack);
