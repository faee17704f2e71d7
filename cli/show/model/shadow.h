/* One bit for each bit of the program's memory: 1 while it holds nothing that the program assigned.
 * All zero is a shadow in which everything is assigned. */
#pragma once

#include "base/cache.h"

typedef struct shadow {
    cache pages;
    arena memory;
} shadow;

void shadow_read(const shadow *bits, uint64_t address, void *out, size_t size);
void shadow_write(shadow *bits, uint64_t address, const void *in, size_t size);

void mark_assigned(shadow *bits, uint64_t address, uint64_t size);
void mark_unassigned(shadow *bits, uint64_t address, uint64_t size);
/* As memmove; the two shadows may be one. */
void shadow_move(shadow *bits, uint64_t to, const shadow *source, uint64_t from, uint64_t size);
