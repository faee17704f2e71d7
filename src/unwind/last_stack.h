/* Each thread's last captured stack. The outer part of the next one is usually the same, and
 * checking that takes independent loads where walking it takes a chain of dependent ones. */
#pragma once

#include "unwind/rule.h"

enum { LAST_STACK_CAPACITY = 1024, LAST_STACK_HINTS = 1024 };

typedef struct seen_frame {
    uintptr_t pc;
    /* Where the pc is on the stack, if that follows from the frame before this one alone. Else the
     * address of a word that no pc equals. */
    uintptr_t pc_slot;
    uintptr_t sp;
    rule rule;
} seen_frame;

typedef struct last_stack {
    struct last_stack *older;         /* of all threads */
    _Atomic uint64_t owner;           /* process and thread ID */
    seen_frame *first;                /* the innermost of `frames`; the last one is a sentinel */
    uint16_t hints[LAST_STACK_HINTS]; /* by stack pointer: at which byte of `frames` to look */
    _Alignas(64) seen_frame frames[LAST_STACK_CAPACITY + 1];
    seen_frame fresh[LAST_STACK_CAPACITY]; /* those of the walk under way that are not in place */
} last_stack;

/* The word that no pc equals. */
extern const uintptr_t no_pc;

static inline size_t hint_index(uintptr_t sp)
{
    return sp / 16 % LAST_STACK_HINTS;
}

/* One for this thread to keep: an ended thread's, or a new one. NULL when memory is exhausted.
 * Signal-safe, and leaves errno as it was. */
__attribute__((cold)) last_stack *claim_last_stack(void);
