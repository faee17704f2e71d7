/* Debug entries -> types. Private to values/. */
#pragma once

#include "values/location/location.h"
#include "values/model/type.h"

typedef struct type_context {
    value_reader *reader;
    bool is_c;               /* only C writes `struct` before a name */
    const frame_view *frame; /* for the lengths of variable-length arrays; may be NULL */
    int depth;
} type_context;

/* A struct's, union's or enum's members, which are read on first use. */
typedef struct type_body {
    type_context context;
    Dwarf_Die die;
    bool is_read;
    member_list members;
    enumerator_list enumerators;
} type_body;

/* The type of a variable or member, or the one that a type is made from. A variable one is held
 * in the frame's memory. */
const value_type *type_of(type_context context, Dwarf_Die *typed);
const value_type *type_at(type_context context, Dwarf_Die *die);
