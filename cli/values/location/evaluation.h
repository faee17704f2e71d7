/* Runs the operations of an expression that compute a value in a frame. Private to values/. */
#pragma once

#include "values/location/location.h"

typedef struct expression {
    Dwarf_Attribute attr;
    const Dwarf_Op *ops;
    size_t count;
} expression;

/* The expression that holds at the frame's address. False if there is none. */
bool expression_at(const frame_view *frame, const Dwarf_Attribute *attr, expression *code);

value_state evaluate(const frame_view *frame, expression code, operand *result);

/* For an attribute that is a value, or the register that holds it. */
value_state evaluate_attribute(const frame_view *frame, const Dwarf_Attribute *attr,
                               operand *result);

/* False unless the operation names a register as a location. */
bool names_register(const Dwarf_Op *op, unsigned *number);

static inline bool is_tls_op(const Dwarf_Op *op)
{
    return op->atom == DW_OP_form_tls_address || op->atom == DW_OP_GNU_push_tls_address;
}
