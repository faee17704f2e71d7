/* Runs a function's call-frame instructions up to one address, to learn where its caller's
 * registers are at that point. */
#pragma once

#include "dwarf/cfi.h"

/* A row has a column for each general register, under its DWARF number, and then for the eight
 * floating-point registers that calls preserve on AArch64. Rules for the others are ignored. */
enum { FIRST_FLOAT_COLUMN = 33, MAX_REGISTERS = FIRST_FLOAT_COLUMN + 8 };

typedef enum cfi_rule_kind {
    CFI_UNSPECIFIED,
    CFI_UNDEFINED,
    CFI_SAME_VALUE,
    CFI_AT_OFFSET, /* in memory, at an offset from the canonical frame address (CFA) */
    CFI_IS_OFFSET,
    CFI_IN_REGISTER,
    CFI_AT_EXPRESSION,
    CFI_IS_EXPRESSION,
} cfi_rule_kind;

typedef struct cfi_rule {
    cfi_rule_kind kind;
    int32_t value; /* an offset, a register, or where an expression lies in the entry */
} cfi_rule;

static inline bool cfi_keeps_value(cfi_rule saved)
{
    return saved.kind == CFI_UNSPECIFIED || saved.kind == CFI_SAME_VALUE;
}

typedef struct cfi_row {
    cfi_rule cfa; /* CFI_IN_REGISTER, to which cfa_offset is added, or CFI_IS_EXPRESSION */
    int64_t cfa_offset;
    uint64_t arguments_size; /* pushed for the call in progress; a landing pad expects them gone */
    cfi_rule registers[MAX_REGISTERS];
} cfi_row;

/* False if the instructions are damaged or unknown. */
bool cfi_row_at(const cfi_section *section, const cfi_entry *entry, uint64_t address, cfi_row *row);

bytes cfi_rule_expression(const cfi_entry *entry, cfi_rule rule);
