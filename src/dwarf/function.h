/* What a function's entry, and those that it refers to, say about it. */
#pragma once

#include "base/writer.h"
#include "dwarf/entry.h"

/* What is unknown is NULL or 0. */
typedef struct function_facts {
    const char *name;
    const char *linkage_name;
    source_language language;
    entry_place declaration; /* the same for all copies of one function in a unit */

    /* Where its definition begins: `file` is for unit_file(file_unit). */
    debug_unit *file_unit;
    uint64_t file;
    uint32_t line, column;
} function_facts;

function_facts function_at(entry_place place);

/* Writes the namespaces, classes and functions around its declaration, each followed by "::". */
void write_qualifiers(writer *out, const function_facts *function);
