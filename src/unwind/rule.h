/* The way from an address of this process to its caller, boiled down to one word and cached.
 * Nearly all compiled code needs just three registers for that. Signal-safe. */
#pragma once

#include "base/cache.h"
#include "unwind/stack.h"

typedef enum rule_kind {
    RULE_FROM_SP = 1, /* the caller's stack pointer is this frame's plus `offset` */
    RULE_FROM_FP,     /* ... or this frame's frame pointer plus `offset` */
    RULE_OUTERMOST,
    RULE_SIGNAL,  /* the stack pointer points at the ucontext_t of the interrupted code */
    RULE_PLANTED, /* outermost, and no call precedes it */
    RULE_WALKER,  /* only the general walker can go on */
    RULE_INVALID, /* it cannot be a return address */
} rule_kind;

typedef union rule {
    struct {
        uint32_t offset;
        uint8_t kind : 7;
        bool has_cleanups : 1; /* see cfi_entry */
        uint8_t fp_slot;       /* words below the caller's stack pointer; 0 if fp is unchanged */
        uint16_t load;         /* the module's self_load_number */
    };
    uintptr_t word; /* never 0 */
} rule;

/* For code that can go away unseen, such as generated code. No cached rule has it. */
enum { UNKNOWN_LOAD = UINT16_MAX };

/* By return address. A rule in here is stale if its `load` is not current_load. */
extern cache return_rules;

uint16_t current_load(frame_address address);

/* The current rule, from the cache or else from the tables. Changes errno. */
rule rule_for(frame_address address);
