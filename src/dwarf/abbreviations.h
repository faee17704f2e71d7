/* The shapes of a unit's entries, each with a recipe for stepping over one quickly. */
#pragma once

#include "dwarf/form.h"
#include "dwarf/info.h"

enum { MAX_SKIP_STEPS = 3, NO_SIBLING = UINT8_MAX };

typedef struct abbreviation {
    uint64_t code;
    const uint8_t *fields; /* pairs of attribute and form, in .debug_abbrev */
    uint16_t fields_size;
    uint16_t tag;
    bool has_children : 1;
    bool has_addresses : 1;
    bool is_irregular : 1;  /* the recipe does not apply */
    uint8_t sibling_offset; /* bytes from a 4-byte DW_AT_sibling to the entry's end */

    /* The recipe: runs of bytes, each followed by a value of variable size, then a last run. */
    uint8_t step_count;
    uint8_t last_run;
    struct {
        uint8_t run, form;
    } steps[MAX_SKIP_STEPS];
} abbreviation;

typedef struct abbreviation_table {
    encoding sizes;
    size_t count;
    abbreviation items[]; /* by code */
} abbreviation_table;

/* An empty table if it is damaged or memory is exhausted. */
const abbreviation_table *abbreviations_at(debug_info *info, uint64_t offset, encoding sizes);

/* Finds one without building the table, which is all that a unit's root needs. */
bool abbreviation_scan(debug_info *info, uint64_t offset, encoding sizes, uint64_t code,
                       abbreviation *found);

const abbreviation *abbreviation_search(const abbreviation_table *table, uint64_t code);

/* NULL if there is none. Compilers number them from 1, with no gaps. */
static inline const abbreviation *abbreviation_of(const abbreviation_table *table, uint64_t code)
{
    if (__builtin_expect(code - 1 < table->count && table->items[code - 1].code == code, 1))
        return &table->items[code - 1];
    return abbreviation_search(table, code);
}

typedef struct abbreviation_field {
    uint64_t name, form, constant;
} abbreviation_field;

/* False after the last. */
static inline bool abbreviation_next_field(cursor *in, abbreviation_field *field)
{
    field->name = cursor_uleb(in);
    field->form = cursor_uleb(in);
    field->constant =
        field->form == 0x21 /* DW_FORM_implicit_const */ ? (uint64_t)cursor_sleb(in) : 0;
    return field->name || field->form;
}
