/* What DWARF holds for one address, before anything is named. Signal-safe. */
#pragma once

#include "binary/binary.h"
#include "dwarf/lines.h"
#include "dwarf/scopes.h"

/* Each is NULL if there is none. */
typedef struct code_place {
    debug_unit *unit;
    const line_table *lines;
    const line_row *row;
    const scope_table *scopes;
    const code_scope *scope; /* the innermost */
} code_place;

code_place place_at(binary *program, uint64_t address);
