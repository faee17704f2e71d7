/* The addresses that an entry covers, in whichever way it gives them. */
#pragma once

#include "dwarf/entry.h"

typedef struct range_reader {
    debug_unit *unit;
    cursor list;
    uint64_t base;
    uint64_t start, end; /* the current range */
    size_t steps;        /* items read so far, for callers that bound their work */
    enum { RANGES_DONE, RANGES_SINGLE, RANGES_PAIRS, RANGES_TAGGED } state;
} range_reader;

range_reader entry_ranges(const debug_entry *entry);

/* Moves to the next range. Leaves out empty ones, and those of code that the linker dropped. */
bool next_range(range_reader *ranges);
