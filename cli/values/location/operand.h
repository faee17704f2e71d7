/* The typed values of DWARF 5's stack machine (section 2.5.1), and arithmetic on them. Private to
 * values/. */
#pragma once

#include "values/model/place.h"

typedef enum operand_kind {
    OPERAND_GENERIC, /* an integer the size of an address, which dwarf/expression.h computes with */
    OPERAND_SIGNED,
    OPERAND_UNSIGNED,
    OPERAND_FLOAT,
} operand_kind;

typedef struct operand_type {
    operand_kind kind;
    uint8_t size;
} operand_type;

typedef struct operand {
    wide_number bits; /* those above its size are 0 */
    operand_type type;
} operand;

static inline operand operand_of(wide_number bits, operand_type type)
{
    return (operand){low_bits(bits, (uint64_t)8 * type.size), type};
}

/* Keeps the number, not the bits. */
bool operand_convert(operand *number, operand_type type);

/* `first` becomes the result; an operation that takes one operand gets it twice. */
bool operand_compute(uint8_t code, operand *first, operand second, operand_type generic);
