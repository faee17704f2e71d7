#include "dwarf/entry.h"

#include "base/once.h"
#include "dwarf/constants.h"

const abbreviation_table *unit_abbreviations(debug_unit *unit)
{
    return ONCE(&unit->abbreviations,
                abbreviations_at(unit->info, unit->abbreviations_offset, unit->sizes));
}

static entry_field field_of(uint64_t name)
{
    static const uint8_t standard[] = {
        [DW_AT_name] = FIELD_NAME,
        [DW_AT_linkage_name] = FIELD_LINKAGE_NAME,
        [DW_AT_low_pc] = FIELD_LOW_PC,
        [DW_AT_high_pc] = FIELD_HIGH_PC,
        [DW_AT_ranges] = FIELD_RANGES,
        [DW_AT_abstract_origin] = FIELD_ORIGIN,
        [DW_AT_specification] = FIELD_ORIGIN,
        [DW_AT_decl_file] = FIELD_FILE,
        [DW_AT_decl_line] = FIELD_LINE,
        [DW_AT_decl_column] = FIELD_COLUMN,
        [DW_AT_call_file] = FIELD_CALL_FILE,
        [DW_AT_call_line] = FIELD_CALL_LINE,
        [DW_AT_call_column] = FIELD_CALL_COLUMN,
        [DW_AT_stmt_list] = FIELD_LINES,
        [DW_AT_comp_dir] = FIELD_FOLDER,
        [DW_AT_language] = FIELD_LANGUAGE,
        [DW_AT_addr_base] = FIELD_ADDRESSES_BASE,
        [DW_AT_str_offsets_base] = FIELD_STRING_OFFSETS_BASE,
        [DW_AT_rnglists_base] = FIELD_RANGE_LISTS_BASE,
        [DW_AT_dwo_name] = FIELD_SPLIT_NAME,
    };
    if (name < COUNT_OF(standard))
        return standard[name];
    switch (name) {
    case DW_AT_MIPS_linkage_name:
        return FIELD_LINKAGE_NAME;
    case DW_AT_GNU_dwo_name:
        return FIELD_SPLIT_NAME;
    case DW_AT_GNU_dwo_id:
        return FIELD_SPLIT_ID;
    case DW_AT_GNU_ranges_base:
        return FIELD_SPLIT_RANGES_BASE;
    case DW_AT_GNU_addr_base:
        return FIELD_ADDRESSES_BASE;
    default:
        return FIELD_OTHER;
    }
}

void entry_read_fields(debug_unit *unit, cursor *in, const abbreviation *shape, debug_entry *entry)
{
    entry->unit = unit;
    entry->tag = shape->tag;
    memset(entry->forms, 0, sizeof entry->forms);
    cursor fields = cursor_at((bytes){shape->fields, shape->fields_size}, 0);
    for (abbreviation_field field; abbreviation_next_field(&fields, &field);) {
        attribute found = form_read(in, field.form, unit->sizes);
        entry_field slot = field_of(field.name);
        entry->forms[slot] = found.form;
        entry->values[slot] = found.form == DW_FORM_implicit_const ? field.constant : found.value;
    }
}

void entry_skip_irregular(debug_unit *unit, cursor *in, const abbreviation *shape)
{
    debug_entry unused;
    entry_read_fields(unit, in, shape, &unused);
}

bool entry_read(entry_place place, debug_entry *entry)
{
    if (!place.unit || place.offset < place.unit->root_offset)
        return false;
    cursor in = cursor_at(place.unit->content, place.offset);
    const abbreviation *shape = abbreviation_of(unit_abbreviations(place.unit), cursor_uleb(&in));
    if (shape)
        entry_read_fields(place.unit, &in, shape, entry);
    return shape && !in.failed;
}

bool entry_read_root(debug_unit *unit, debug_entry *entry)
{
    cursor in = cursor_at(unit->content, unit->root_offset);
    abbreviation shape;
    if (!abbreviation_scan(unit->info, unit->abbreviations_offset, unit->sizes, cursor_uleb(&in),
                           &shape))
        return false;
    entry_read_fields(unit, &in, &shape, entry);
    return !in.failed;
}

uint64_t unit_indexed_address(debug_unit *unit, uint64_t index)
{
    unit = unit_in_program(unit);
    cursor in = cursor_at(debug_bytes(unit->info, DEBUG_ADDR, WHOLE_SECTION), unit->addresses_base);
    cursor_skip(&in, index * unit->sizes.address_size);
    return cursor_word(&in, unit->sizes.address_size == 8);
}

bool form_is_address(uint16_t form)
{
    return form == DW_FORM_addr || form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

uint64_t entry_address(const debug_entry *entry, entry_field field)
{
    if (entry->forms[field] == DW_FORM_addr)
        return entry->values[field];
    if (form_is_address(entry->forms[field]))
        return unit_indexed_address(entry->unit, entry->values[field]);
    return 0;
}

static const char *string_in(debug_info *info, debug_section which, uint64_t offset)
{
    if (!info)
        return NULL;
    const char *text = bytes_string_at(debug_bytes(info, which, offset + 1), offset);
    if (!text)
        text = bytes_string_at(debug_bytes(info, which, WHOLE_SECTION), offset);
    if (!text)
        debug_damaged(info, which, offset, "a name lies outside the section");
    return text;
}

static const char *indexed_string(debug_unit *unit, uint64_t index)
{
    bytes offsets = debug_bytes(unit->info, DEBUG_STR_OFFSETS, WHOLE_SECTION);
    cursor in = cursor_at(offsets, unit->string_offsets_base);
    cursor_skip(&in, index * (unit->sizes.is_64_bit ? 8 : 4));
    uint64_t offset = cursor_word(&in, unit->sizes.is_64_bit);
    return in.failed ? NULL : string_in(unit->info, DEBUG_STR, offset);
}

const char *unit_string(debug_unit *unit, attribute text)
{
    switch (text.form) {
    case DW_FORM_string:
        return (const char *)(uintptr_t)text.value;
    case DW_FORM_strp:
        return string_in(unit->info, DEBUG_STR, text.value);
    case DW_FORM_line_strp:
        return string_in(unit->info, DEBUG_LINE_STR, text.value);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return string_in(unit->info->host->supplement(unit->info), DEBUG_STR, text.value);
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return indexed_string(unit, text.value);
    default:
        return NULL;
    }
}

const char *entry_string(const debug_entry *entry, entry_field field)
{
    return unit_string(entry->unit, (attribute){entry_number(entry, field), entry->forms[field]});
}

entry_place entry_reference(const debug_entry *entry, entry_field field)
{
    debug_unit *unit = entry->unit;
    uint64_t offset = entry_number(entry, field);
    switch (entry->forms[field]) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
        return (entry_place){unit, unit->offset + offset};
    case DW_FORM_ref_addr:
        /* Packaging moves split units without adjusting such references. */
        if (unit->skeleton && unit->offset)
            return (entry_place){0};
        if (offset >= unit->offset && offset < unit->content.size)
            return (entry_place){unit, offset};
        return (entry_place){unit->skeleton ? NULL : unit_around(unit->info, offset), offset};
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
    case DW_FORM_GNU_ref_alt: {
        debug_info *shared = unit->info->host->supplement(unit->info);
        return (entry_place){shared ? unit_around(shared, offset) : NULL, offset};
    }
    default:
        return (entry_place){0};
    }
}
