/* Works out what the next instructions will store, and where, before the processor runs them. That
 * tells which memory is assigned without a stop at each instruction, and without changing a byte of
 * the program's data. Values are computed only as far as addresses need them. */
#pragma once

#include "show/arch/instruction.h"
#include "show/model/shadow.h"
#include "show/model/shape.h"

typedef unsigned __int128 bit_mask;

/* Some bits in a register or in memory. */
typedef struct datum {
    bit_mask unassigned;
    uint64_t value;
    uint64_t origin; /* the address that it is a plain copy of, or 0 */
    bool is_known;   /* whether `value` is */
    bool is_canary;
} datum;

typedef struct foreseen_store {
    const instruction *by;
    uint64_t address;
    uint16_t size;
    datum stored;
    bit_mask was_unassigned;
} foreseen_store;

typedef struct lookahead {
    space *process;
    shadow *bits;
    bool is_in_prologue;
    datum registers[TRACKED_COUNT];
    LIST_OF(foreseen_store) stores; /* since lookahead_start; the shadow has them already */
    struct {
        uint64_t to, from, size; /* `from` is 0 for a fill */
    } repeat;
} lookahead;

/* The bytes below the stack pointer that a function may use (System V AMD64 ABI, 3.2.2). */
static inline uint64_t red_zone_size(const machine *cpu)
{
    return cpu->word_size == 8 ? 128 : 0;
}

void lookahead_start(lookahead *ahead, const registers *now);

/* False, with nothing done, if it needs a value that only the processor will know. The first
 * instruction after a start never does. */
bool foresee(lookahead *ahead, const instruction *next);

/* Where an indirect call leads, or 0. */
uint64_t foresee_target(lookahead *ahead, const instruction *call);

/* The processor has run all that was foreseen or, unless it is NULL, up to `faulted`. Takes back
 * the rest, and returns the range that a repeated instruction wrote. */
address_range lookahead_finish(lookahead *ahead, const instruction *faulted);

/* After code that was not followed, each register outside the set `kept` counts as assigned. */
void forget_registers(lookahead *ahead, uint64_t kept);
