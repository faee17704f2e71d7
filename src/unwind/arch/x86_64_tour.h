/* Visits each instruction that can follow a given one, with what the way there did to the stack. */
#pragma once

#include "space/space.h"
#include "unwind/arch/x86_64_decode.h"

/* An address in the stack, by the stack or frame pointer as it was where the tour began. */
typedef struct stack_place {
    enum { NOWHERE, FROM_SP, FROM_FP, SOMEWHERE } base;
    int32_t offset;
} stack_place;

enum { PRESERVED_COUNT = 6, PRESERVED_RBP = 1 }; /* rbx, rbp, r12 to r15 */
enum { NO_CALL = INT32_MIN };

/* The state before the instruction at `address`. */
typedef struct tour_path {
    uint64_t address;
    stack_place sp, fp;
    stack_place saved[PRESERVED_COUNT];    /* where the way put the register's first value */
    stack_place restored[PRESERVED_COUNT]; /* where it took one from that it had not put there */
    int32_t highest_call;                  /* the highest FROM_SP stack pointer at a call */
} tour_path;

enum { CODE_WINDOW_SIZE = 2048, MAX_TOUR_STEPS = 6000, MAX_OPEN_BRANCHES = 512 };

/* Too large for a signal stack. All zero but `process` to begin with. */
typedef struct tour {
    space *process;
    tour_path path;
    instruction next;
    bool path_is_over;
    size_t steps_left, branch_count;
    uint64_t window_start;
    size_t window_size;
    uint16_t number;
    uint8_t window[CODE_WINDOW_SIZE];
    uint64_t visited[8192]; /* a hash set of addresses, each with the tour's number on top */
    tour_path branches[MAX_OPEN_BRANCHES];
} tour;

void tour_begin(tour *trip, uint64_t address);

/* Moves `path` and `next` on to an instruction that it has not visited; false if none is left, and
 * then they mean nothing. It goes on past calls, unless the caller sets `path_is_over`. */
bool tour_step(tour *trip);

/* OP_STOP if it is unreadable. */
instruction tour_decode(tour *trip, uint64_t address);
