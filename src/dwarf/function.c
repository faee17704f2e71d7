#include "dwarf/function.h"

#include "dwarf/constants.h"

enum { MAX_REFERENCES = 16, MAX_QUALIFIERS = 24 };

static void learn_from(function_facts *facts, const debug_entry *entry)
{
    if (!facts->name)
        facts->name = entry_string(entry, FIELD_NAME);
    if (!facts->linkage_name)
        facts->linkage_name = entry_string(entry, FIELD_LINKAGE_NAME);
    if (!facts->file_unit && entry_has(entry, FIELD_FILE)) {
        facts->file_unit = entry->unit;
        facts->file = entry_number(entry, FIELD_FILE);
    }
    if (!facts->line)
        facts->line = (uint32_t)entry_number(entry, FIELD_LINE);
    if (!facts->column)
        facts->column = (uint32_t)entry_number(entry, FIELD_COLUMN);
    /* Under LTO, only the declaration's unit has the source's language. */
    if (entry->unit->language != LANGUAGE_UNKNOWN)
        facts->language = entry->unit->language;
}

function_facts function_at(entry_place place)
{
    function_facts facts = {0};
    debug_entry entry;
    for (int step = 0; step < MAX_REFERENCES && entry_read(place, &entry); step++) {
        learn_from(&facts, &entry);
        facts.declaration = place;
        place = entry_reference(&entry, FIELD_ORIGIN);
    }
    return facts;
}

/* Entries do not name their parents, so this walks down from the root. It stores the offsets of
 * those around `target`, outermost first, and returns their number, or 0 if there are too many. */
static size_t find_parents(entry_place target, uint64_t parents[MAX_QUALIFIERS])
{
    debug_unit *unit = target.unit;
    const abbreviation_table *shapes = unit_abbreviations(unit);
    size_t depth = 0;
    cursor in = cursor_at(unit->content, unit->root_offset);
    while (cursor_left(&in) && cursor_offset(&in) < target.offset) {
        uint64_t offset = cursor_offset(&in), code = cursor_uleb(&in);
        if (code == 0) {
            depth -= depth > 0;
            continue;
        }
        const abbreviation *shape = abbreviation_of(shapes, code);
        if (!shape)
            return 0;
        entry_skip_fields(unit, &in, shape);
        if (!shape->has_children)
            continue;
        uint64_t sibling = entry_sibling(unit, &in, shape);
        if (sibling && sibling <= target.offset)
            cursor_skip(&in, sibling - cursor_offset(&in));
        else if (depth++ < MAX_QUALIFIERS)
            parents[depth - 1] = offset;
    }
    return cursor_offset(&in) == target.offset && depth <= MAX_QUALIFIERS ? depth : 0;
}

/* NULL if the entry adds nothing to a name. `origin` receives its declaration, if it has one. */
static const char *qualifier_at(entry_place place, bool holds_call_operator, entry_place *origin)
{
    debug_entry entry;
    if (!entry_read(place, &entry))
        return NULL;
    const char *unnamed;
    switch (entry.tag) {
    case DW_TAG_namespace:
        unnamed = "(anonymous namespace)";
        break;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
        unnamed = holds_call_operator ? "{lambda}" : "{unnamed type}";
        break;
    case DW_TAG_subprogram:
        unnamed = "{unnamed function}";
        break;
    default:
        return NULL;
    }
    if (!entry_has(&entry, FIELD_ORIGIN))
        return entry_string(&entry, FIELD_NAME) ?: unnamed;
    function_facts facts = function_at(place);
    *origin = facts.declaration;
    return facts.name ?: unnamed;
}

void write_qualifiers(writer *out, const function_facts *function)
{
    entry_place declaration = function->declaration;
    const char *inner = function->name;
    const char *names[MAX_QUALIFIERS];
    size_t count = 0;
    /* A parent that is defined apart from its declaration has that one's parents. */
    while (declaration.unit && count < MAX_QUALIFIERS) {
        uint64_t parents[MAX_QUALIFIERS];
        debug_unit *unit = declaration.unit;
        size_t depth = find_parents(declaration, parents);
        declaration.unit = NULL;
        while (depth && !declaration.unit && count < MAX_QUALIFIERS) {
            entry_place parent = {unit, parents[--depth]};
            bool is_call_operator =
                inner && strncmp(inner, "operator()", strlen("operator()")) == 0;
            const char *name = qualifier_at(parent, is_call_operator, &declaration);
            if (name)
                inner = names[count++] = name;
        }
    }
    while (count)
        write_format(out, "%s::", names[--count]);
}
