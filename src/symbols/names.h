/* The names of functions, as a reader of their source knows them. Signal-safe. They last as long as
 * the binary, and are NULL if unknown. */
#pragma once

#include "binary/binary.h"
#include "dwarf/function.h"
#include "elf/symbols.h"

/* These search each of the binary's tables in turn. */
found_symbol binary_symbol_at(binary *program, uint64_t address, symbol_choice choice);
found_symbol binary_symbol_named(binary *program, const char *name);

/* Demangled, and with no version, .cold or .part.0. */
const char *symbol_source_name(binary *program, const char *symbol);

/* With its namespace and class. `start` is its address if it is not inlined, else 0. */
const char *function_source_name(binary *program, const function_facts *function, uint64_t start);
