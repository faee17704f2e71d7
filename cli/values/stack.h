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
    /* The innermost frame's floating-point and vector registers, laid out as by FXSAVE or XSAVE
     * (NT_X86_XSTATE). May be empty. */
    bytes vector_state;
    uint64_t thread_pointer; /* the base of %fs, or of %gs in 32-bit programs; 0 if unknown */
} walked_stack;
