/* Threads that allocate, open and close libraries, fork and start threads, along random chains of
 * calls, and that can crash on the way. The libraries are NAME.plugin in the working folder. */
#pragma once

#include "shadow.h"

#include <sys/types.h>

typedef enum job { JOB_ALLOCATE, JOB_LOAD, JOB_FORK, JOB_SPAWN } job;

typedef enum fault {
    FAULT_NONE,
    FAULT_NULL_WRITE,
    FAULT_NULL_CALL,
    FAULT_READ_ONLY,
    FAULT_ABORT,
    FAULT_ASSERTION,
    FAULT_DOUBLE_FREE,
    FAULT_OVERRUN,    /* of a block on the heap, which is then freed */
    FAULT_WIPED_HEAP, /* all of it, then a write to a null pointer */
    FAULT_COUNT
} fault;

enum { KEPT_BLOCKS = 64 };

typedef struct worker {
    shadow stack;
    job job;
    pid_t id;
    uint64_t random;
    atomic_bool should_stop;
    atomic_ulong rounds;
    fault fault;
    atomic_int fuse; /* once it is set, the fault comes after this many steps */
    bool (*check_child)(struct worker *self); /* runs in each forked child */
    void *blocks[KEPT_BLOCKS];
    /* How often a library landed where this thread's last, other one had been. */
    unsigned long replacements;
    uintptr_t last_base;
} worker;

/* Returns once `should_stop` is set. */
void work(worker *self);

/* What the libraries call back. */
void allocate(worker *self);

/* xorshift64*; the state must not be 0. */
static inline __attribute__((always_inline)) unsigned random_below(uint64_t *state, unsigned limit)
{
    *state ^= *state >> 12;
    *state ^= *state << 25;
    *state ^= *state >> 27;
    return (unsigned)(*state * 0x2545f4914f6cdd1d >> 32) % limit;
}
