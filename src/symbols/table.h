/* Reads the table that `cairn embed` stored in a binary. Signal-safe. */
#pragma once

#include "symbols/resolve.h"

typedef struct embedded_table embedded_table;

/* NULL if the binary has none that can be used; its findings then tell of an unusable one. */
embedded_table *binary_table(binary *program);

/* As resolve_address. */
size_t table_resolve(embedded_table *table, uint64_t address, source_call *calls, size_t capacity);
