/* DWARF's stack machine (DWARF 5, section 2.5), on integers the size of an address. */
#pragma once

#include "base/bytes.h"

/* What an expression may look at. Each function returns false if the value is unknown. */
typedef struct expression_inputs {
    uint8_t word_size;
    bool (*read_register)(void *context, uint64_t number, uint64_t *value);
    bool (*read_memory)(void *context, uint64_t address, void *out, size_t size);
    void *context;
} expression_inputs;

/* A DW_OP_... with its operands, signed ones extended. */
typedef struct expression_op {
    uint8_t code;
    uint64_t first, second;
} expression_op;

enum { EXPRESSION_STACK_SIZE = 32 };

typedef struct expression_stack {
    size_t count;
    uint64_t values[EXPRESSION_STACK_SIZE];
} expression_stack;

/* Runs one operation that computes a value; false for any other kind, or if it fails. */
bool expression_apply(expression_stack *stack, expression_op op, const expression_inputs *inputs);

/* Runs an expression of call-frame data. `initial`, unless NULL, is pushed first. */
bool expression_evaluate(bytes code, const uint64_t *initial, const expression_inputs *inputs,
                         uint64_t *result);
