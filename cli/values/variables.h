/* A frame's variables, with their types and places. */
#pragma once

#include "values/model/place.h"
#include "values/values.h"

typedef struct variable {
    const char *name;
    typed_value value;
    uint32_t line; /* of its declaration; 0 if unknown */
    bool is_argument;
} variable;

/* Arguments first, then the locals in sight, from the outermost block inwards. */
typedef struct variable_list {
    const variable *items; /* NULL if the frame has no debug data that we may and can read */
    size_t count;
} variable_list;

/* The list, its places and variable-length types are held in `memory`; names and other types last
 * as long as the reader. */
variable_list frame_variables(value_reader *reader, source_frame frame, arena *memory);
