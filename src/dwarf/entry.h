/* The entries of a unit, and the values of the few attributes that lines and scopes need. */
#pragma once

#include "dwarf/abbreviations.h"
#include "dwarf/unit.h"

typedef enum entry_field {
    FIELD_OTHER,
    FIELD_NAME,
    FIELD_LINKAGE_NAME,
    FIELD_LOW_PC,
    FIELD_HIGH_PC,
    FIELD_RANGES,
    FIELD_ORIGIN, /* the abstract entry or the declaration that says more */
    FIELD_FILE,   /* of a declaration */
    FIELD_LINE,
    FIELD_COLUMN,
    FIELD_CALL_FILE,
    FIELD_CALL_LINE,
    FIELD_CALL_COLUMN,
    FIELD_LINES,
    FIELD_FOLDER,
    FIELD_LANGUAGE,
    FIELD_ADDRESSES_BASE,
    FIELD_STRING_OFFSETS_BASE,
    FIELD_RANGE_LISTS_BASE,
    FIELD_SPLIT_RANGES_BASE,
    FIELD_SPLIT_NAME,
    FIELD_SPLIT_ID,
    FIELD_COUNT
} entry_field;

typedef struct entry_place {
    debug_unit *unit; /* NULL for none */
    uint64_t offset;  /* in the unit's section */
} entry_place;

typedef struct debug_entry {
    debug_unit *unit;
    uint16_t tag;
    uint16_t forms[FIELD_COUNT];
    uint64_t values[FIELD_COUNT];
} debug_entry;

const abbreviation_table *unit_abbreviations(debug_unit *unit);

/* False if it is damaged. */
bool entry_read(entry_place place, debug_entry *entry);
bool entry_read_root(debug_unit *unit, debug_entry *entry);

/* These two take a cursor that is just past the entry's code. */
void entry_read_fields(debug_unit *unit, cursor *in, const abbreviation *shape, debug_entry *entry);

void entry_skip_irregular(debug_unit *unit, cursor *in, const abbreviation *shape);

static inline void entry_skip_fields(debug_unit *unit, cursor *in, const abbreviation *shape)
{
    if (__builtin_expect(shape->is_irregular, 0)) {
        entry_skip_irregular(unit, in, shape);
        return;
    }
    for (unsigned step = 0; step < shape->step_count; step++) {
        cursor_skip(in, shape->steps[step].run);
        form_read(in, shape->steps[step].form, unit->sizes);
    }
    cursor_skip(in, shape->last_run);
}

/* With the cursor just past an entry's fields: where its next sibling is, or 0 if it does not say.
 */
static inline uint64_t entry_sibling(const debug_unit *unit, const cursor *in,
                                     const abbreviation *shape)
{
    if (shape->sibling_offset == NO_SIBLING || in->failed)
        return 0;
    cursor field = cursor_at(unit->content, cursor_offset(in) - shape->sibling_offset);
    uint64_t sibling = unit->offset + cursor_u32(&field);
    return sibling > cursor_offset(in) && sibling <= unit->content.size ? sibling : 0;
}

static inline bool entry_has(const debug_entry *entry, entry_field field)
{
    return entry->forms[field] != 0;
}

/* These give 0 or NULL for a field that is absent or damaged. */
static inline uint64_t entry_number(const debug_entry *entry, entry_field field)
{
    return entry_has(entry, field) ? entry->values[field] : 0;
}

uint64_t entry_address(const debug_entry *entry, entry_field field);
const char *entry_string(const debug_entry *entry, entry_field field);
entry_place entry_reference(const debug_entry *entry, entry_field field);

bool form_is_address(uint16_t form);
uint64_t unit_indexed_address(debug_unit *unit, uint64_t index);
const char *unit_string(debug_unit *unit, attribute text);
