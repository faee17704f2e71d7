/* What lies at an address: a frame, a heap block or a global. */
#pragma once

#include "show/stepper/session.h"

void find_globals(session *now);
/* Adds main's `argv` and its strings. */
void add_arguments(session *now, uint64_t count, uint64_t address);

/* The block counts as unassigned. */
void add_block(session *now, const char *allocator, uint64_t address, uint64_t size);
/* NULL unless a block that has not been freed begins there. */
history_block *live_block_at(const session *now, uint64_t address);
void free_block(session *now, history_block *block);
void forget_blocks(session *now);

typedef struct memory_owner {
    owner_kind kind;
    uint32_t index;
    bool is_live;
    uint64_t end;
} memory_owner;

/* With `spares_top`, the innermost frame is taken to be too new to be pointed at. */
memory_owner owner_of(const session *now, uint64_t address, bool spares_top);

/* Visits the recorded cells that have a byte in the range. */
void visit_cells_in(session *now, address_range range, cell_visitor *visit, void *context);
