/* One unit of .debug_info, which is usually one source file's: its header and its root entry. */
#pragma once

#include "dwarf/form.h"
#include "dwarf/info.h"

#define NO_OFFSET UINT64_MAX

typedef enum source_language {
    LANGUAGE_UNKNOWN,
    LANGUAGE_C,
    LANGUAGE_ASSEMBLY,
    LANGUAGE_NAMESPACED, /* C++ and Rust */
    LANGUAGE_OTHER
} source_language;

struct debug_unit {
    debug_info *info;
    encoding sizes;
    bytes content; /* the section, up to this unit's end */
    uint64_t offset, root_offset;
    bool has_code; /* false for units of types, and for those that dwz shares */
    source_language language;
    const char *folder; /* where it was compiled, or NULL */

    uint64_t abbreviations_offset;
    uint64_t lines_offset; /* or NO_OFFSET */
    uint64_t base_address;
    uint64_t addresses_base, string_offsets_base, range_lists_base;

    /* With -gsplit-dwarf a skeleton stays in the program, and the entries go to a split unit. */
    const char *split_name; /* a skeleton's */
    uint64_t split_id;
    uint64_t split_ranges_base;    /* what to add to the split unit's offsets of range lists */
    uint64_t split_locations_base; /* the same for a split unit's location lists */
    debug_unit *skeleton;          /* a split unit's */

    _Atomic(const struct abbreviation_table *) abbreviations;
    _Atomic(const struct line_header *) line_header;
    _Atomic(const struct line_table *) lines;
    _Atomic(const struct scope_table *) scopes;
    _Atomic(const struct span_map *) parents;
    _Atomic(debug_unit *) split;
};

/* NULL if it is damaged or memory is exhausted. */
debug_unit *unit_at(debug_info *info, uint64_t offset);

/* The unit that holds an entry. */
debug_unit *unit_around(debug_info *info, uint64_t entry_offset);

typedef struct unit_list {
    size_t count;
    const uint64_t *offsets; /* ascending */
} unit_list;

const unit_list *debug_units(debug_info *info);

/* The two steps of unit_at, between which a split unit learns its bases. */
bool unit_read_header(debug_unit *unit, debug_info *info, uint64_t offset);
bool unit_read_root(debug_unit *unit);

/* The unit that has this one's entries: itself, unless it is a skeleton whose split unit exists. */
debug_unit *unit_with_entries(debug_unit *unit);

/* The unit that has this one's lines and addresses. */
static inline debug_unit *unit_in_program(debug_unit *unit)
{
    return unit->skeleton ? unit->skeleton : unit;
}
