/* One x86-64 instruction: its size, where it leads, and what it does to the stack pointer, the
 * frame pointer and the saved registers. */
#pragma once

#include "base/bytes.h"

enum { MAX_INSTRUCTION_SIZE = 15 };
enum { X86_RSP = 4, X86_RBP = 5 }; /* registers as instructions number them */

typedef enum operation {
    OP_OTHER,
    OP_PADDING,
    OP_STOP, /* a trap, or bytes that are no instruction */
    OP_RETURN,
    OP_BRANCH, /* to `operand` bytes past the instruction's end, or on */
    OP_JUMP,
    OP_CALL,
    OP_JUMP_BY_SLOT, /* to the address that is stored there */
    OP_CALL_BY_SLOT,
    OP_JUMP_COMPUTED,
    OP_CALL_COMPUTED,
    OP_PUSH, /* `operand` is the register, or -1 */
    OP_POP,
    OP_STORE, /* that register, in the frame */
    OP_LOAD,  /* that register, from anywhere */
    OP_LEAVE,
    OP_ADD_TO_SP, /* these three add `operand` */
    OP_SP_FROM_FP,
    OP_FP_FROM_SP,
    OP_LOSE_SP, /* changes it by an amount that the code does not show */
} operation;

typedef struct instruction {
    operation does;
    uint8_t size;
    int32_t operand;
} instruction;

instruction x86_64_decode(bytes code);

static inline bool is_call(instruction next)
{
    return next.does == OP_CALL || next.does == OP_CALL_BY_SLOT || next.does == OP_CALL_COMPUTED;
}

/* Whether it never goes on to the instruction after it. */
static inline bool ends_path(instruction next)
{
    return next.does == OP_STOP || next.does == OP_RETURN || next.does == OP_JUMP ||
           next.does == OP_JUMP_BY_SLOT || next.does == OP_JUMP_COMPUTED;
}
