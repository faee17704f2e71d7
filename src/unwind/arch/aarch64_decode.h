/* What one AArch64 instruction does to its function's frame. */
#pragma once

#include "unwind/arch/aarch64.h"

enum { WORD = 8, INSTRUCTION = 4, NO_COLUMN = -1 };

/* From BRANCH on, they end a run of instructions. */
typedef enum operation {
    OTHER,
    STORE, /* to the stack */
    LOAD,
    SET_FP,       /* to the stack pointer plus `offset` */
    SET_CONSTANT, /* in register `first` */
    LOSE_SP,      /* it moves by an amount that the instruction does not hold */
    BRANCH,       /* if a condition holds */
    CALL,
    JUMP,
    RETURN,
    TRAP,
    UNREADABLE,
} operation;

typedef struct effect {
    operation kind;
    int64_t sp_change;
    int first, second; /* the columns of the registers that are stored or loaded */
    int64_t offset;    /* of `first`, from the stack pointer before the instruction */
} effect;

effect aarch64_effect_at(space *process, uint64_t address);
