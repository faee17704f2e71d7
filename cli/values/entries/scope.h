/* The variables that are in sight at an address. Private to values/. */
#pragma once

#include "values/entries/reader.h"

typedef struct scope_variable {
    Dwarf_Die die;
    const void *origin; /* the same for all copies of a variable */
    const char *name;   /* NULL for one that the compiler made for itself */
    uint32_t line;
    bool is_argument;
    bool is_abstract; /* this copy of the function has no entry for it */
} scope_variable;

/* Arguments first, then locals from the outermost block inwards, in the source's order. */
typedef struct variable_scope {
    const scope_variable *variables;
    size_t count;
} variable_scope;

/* Of the call that the resolver has at `level` for this address in `function`. NULL if none. */
const variable_scope *scope_at_level(value_reader *reader, const code_function *function,
                                     uint64_t address, size_t level);

/* The entry in sight that is a copy of `variable`, or else `variable`. `sight` may be NULL. */
Dwarf_Die scope_copy_of(const variable_scope *sight, Dwarf_Die *variable);
