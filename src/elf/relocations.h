/* What relocations tell: the targets of the PLT, and an object file's final debug data. */
#pragma once

#include "elf/symbols.h"

/* The address of the slot that the PLT entry which starts here jumps through, or 0. */
uint64_t plt_slot(const elf_file *file, uint64_t start);

/* The function that the PLT entry around an address jumps to, with the entry's start. */
found_symbol plt_symbol_at(const symbol_table *dynamic_symbols, uint64_t address);

/* Fills in the addresses and offsets of a copy of one of an object file's debug sections. */
void relocate_section(const elf_file *file, size_t index, uint8_t *copy, size_t size);
