/* The way from an address of this process to its caller, boiled down to one word and cached.
 * Nearly all compiled code needs just three registers for that. Signal-safe. */
#pragma once

#include "base/cache.h"
#include "unwind/stack.h"

typedef enum rule_kind {
    RULE_FROM_SP = 1, /* the caller's stack pointer is this frame's plus the offset */
    RULE_FROM_FP,     /* ... or this frame's frame pointer plus the offset */
    RULE_OUTERMOST,
    RULE_SIGNAL,  /* the stack pointer points at the ucontext_t of the interrupted code */
    RULE_PLANTED, /* outermost, and no call precedes it */
    RULE_WALKER,  /* only the general walker can go on */
    RULE_INVALID, /* it cannot be a return address */
} rule_kind;

/* Packed by hand: compilers make slow code of bit fields that live in registers. Never 0. */
typedef uint64_t rule;

enum { RULE_DEPTH_SHIFT = 32, RULE_KIND_SHIFT = 40, RULE_LOAD_SHIFT = 44 };
#define RULE_KIND_MASK ((rule)0xf << RULE_KIND_SHIFT)
#define RULE_LOAD_MASK ((rule)UINT16_MAX << RULE_LOAD_SHIFT)
#define RULE_SAVES_FP ((rule)1 << 63)

static inline rule rule_of_kind(rule_kind kind)
{
    return (rule)kind << RULE_KIND_SHIFT;
}

static inline uint32_t rule_offset(rule frame)
{
    return (uint32_t)frame;
}

/* How far below the caller's stack pointer a step reads: to the saved frame pointer if there is
 * one, else to the return address. */
static inline uintptr_t rule_depth(rule frame)
{
    return (uint8_t)(frame >> RULE_DEPTH_SHIFT) * sizeof(uintptr_t);
}

static inline rule_kind kind_of_rule(rule frame)
{
    return (rule_kind)((frame & RULE_KIND_MASK) >> RULE_KIND_SHIFT);
}

/* The module's self_load_number. */
static inline uint16_t rule_load(rule frame)
{
    return (uint16_t)(frame >> RULE_LOAD_SHIFT);
}

/* By return address. A rule in here is stale unless its load is 0 or self_load_holds. */
extern cache return_rules;

/* The current rule, from the cache or else from the tables. Changes errno. */
rule rule_for(frame_address address);
