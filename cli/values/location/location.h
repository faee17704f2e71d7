/* Location descriptions (DWARF 5, section 2.6) -> places, in one frame. Private to values/. */
#pragma once

#include "values/entries/reader.h"
#include "values/location/operand.h"

typedef struct frame_view {
    value_reader *reader;
    const walked_stack *stack;
    size_t index;
    code_function *function;
    const struct variable_scope *scope; /* the variables in sight; NULL for what a call passes */
    arena *memory;                      /* for places, and types that hold for this frame only */
    bool is_static;                     /* only locations that hold in any frame may be used */
    bool is_sized_late;   /* the variable is a variable-length array, so it lies in memory */
    bool is_memory_stale; /* the thread may have moved on */

    /* Expressions loop, and refer to other variables and frames. */
    int *steps_left;
    int depth;
} frame_view;

enum { MAX_LOCATION_STEPS = 10000, MAX_LOCATION_DEPTH = 200 };

static inline const walked_frame *viewed_frame(const frame_view *frame)
{
    return &frame->stack->frames[frame->index];
}

value_place locate_variable(const frame_view *frame, Dwarf_Die *variable, const value_type *type);

/* The value of an integer or pointer variable that another entry refers to. */
bool read_variable(const frame_view *frame, Dwarf_Die *variable, uint64_t *number);

/* An array's bound, which is an expression or refers to a variable. */
bool compute_bound(const frame_view *frame, Dwarf_Attribute *bound, uint64_t *number);
