/* The header of a unit's line program: how to decode it, and the files that it names. */
#pragma once

#include "dwarf/unit.h"

typedef struct line_header {
    encoding sizes;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    bytes operand_counts; /* of the standard opcodes, from 1 */
    cursor program;
    size_t folder_count, file_count;
    struct named_file *folders, *files;
} line_header;

/* NULL if the unit has no line program, or a damaged one. */
const line_header *unit_line_header(debug_unit *unit);

/* The path of a file that a row or an entry of this unit gives by number, or NULL. */
const char *unit_file(debug_unit *unit, uint64_t number);
