/* Hands libdw the debug files that the resolver found, so that it searches for none itself. */
#pragma once

#include "dwarf/entry.h"
#include "values/entries/libdw.h"

typedef struct debug_file {
    Dwarf *dwarf;
    /* libdw's addresses and entry offsets lack these, which are 0 except in a split unit. */
    uint64_t address_base, offset_base;

    Elf *elf;
    void *image; /* our own copy of the sections, if they were compressed or split */
    size_t image_size;
    struct debug_file *supplement;
} debug_file;

/* Units with the same key are in one debug_file. */
static inline uintptr_t debug_file_key(const debug_unit *unit)
{
    return unit->skeleton ? (uintptr_t)unit : (uintptr_t)unit->info;
}

/* The file with the unit's entries. Its `dwarf` is NULL if libdw cannot read it. */
debug_file *debug_file_new(debug_unit *unit);
void debug_file_free(debug_file *file);
