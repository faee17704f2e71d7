/* What debug data says about a module's functions and static variables, with no frame in view. */
#pragma once

#include "values/variables.h"

/* Goes through the module's C units; `*index` starts as 0. NULL after the last. */
struct debug_unit *next_c_unit(module *loaded, size_t *index);

typedef struct static_variable {
    const char *name;
    const char *function; /* for a static local; else NULL */
    const value_type *type;
    uint64_t address;
    bool is_external;
} static_variable;

/* Calls `use` for each variable of the module's C units that has a fixed address. */
void each_static_variable(value_reader *reader, module *loaded,
                          void (*use)(const static_variable *found, void *context), void *context);

typedef struct function_traits {
    uint64_t start; /* 0 if no function with readable debug data is there */
    const value_type *result;
    bool is_prototyped;
    bool is_external;
    bool is_optimised;
} function_traits;

function_traits traits_of_function(value_reader *reader, module *loaded, uint64_t address);

/* Whether the function that starts there has its first statement there too. */
bool lacks_prologue(value_reader *reader, module *loaded, uint64_t start);
