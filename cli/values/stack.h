/* One stopped thread's frames, with the registers that variables are found through. */
#pragma once

#include "unwind/machine.h"
#include "unwind/stack.h"

typedef struct walked_frame {
    located_address where;
    registers registers;
    uint64_t cfa;      /* as walker_cfa gives it; 0 if unknown */
    bool is_tail_call; /* not on the stack: restore_tail_calls put it in */
} walked_frame;

typedef struct walked_stack {
    const walked_frame *frames; /* innermost first */
    size_t count;
    /* The innermost frame's floating-point and vector registers, as NT_FPREGSET or
     * NT_X86_XSTATE has them. May be empty. */
    bytes vector_state;
    uint64_t thread_pointer; /* the base of %fs or %gs, or tpidr_el0; 0 if unknown */
} walked_stack;
