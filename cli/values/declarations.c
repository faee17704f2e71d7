#include "values/declarations.h"

#include "values/types/type_reading.h"

typedef struct static_search {
    frame_view view;
    void (*use)(const static_variable *found, void *context);
    void *context;
} static_search;

static void offer(const static_search *search, Dwarf_Die *die, const char *function)
{
    frame_view view = search->view;
    int steps_left = MAX_LOCATION_STEPS;
    view.steps_left = &steps_left;
    static_variable found = {.name = dw.diename(die),
                             .function = function,
                             .type = type_of((type_context){view.reader, true, NULL, 0}, die),
                             .is_external = die_flag(die, DW_AT_external)};
    if (!found.name || die_flag(die, DW_AT_artificial))
        return;
    typed_value placed = {.type = found.type, .place = locate_variable(&view, die, found.type)};
    const module *loaded = view.function->module;
    /* The linker leaves the entries of variables that it dropped, with address 0. */
    if (value_address(placed, &found.address) && found.address > loaded->start &&
        found.address < loaded->end)
        search->use(&found, search->context);
}

static void search_block(const static_search *search, Dwarf_Die *block, const char *function,
                         int depth)
{
    FOR_EACH_CHILD(child, block) {
        int tag = dw.tag(&child);
        if (tag == DW_TAG_variable)
            offer(search, &child, function);
        else if (tag == DW_TAG_subprogram && depth < MAX_BLOCK_DEPTH)
            search_block(search, &child, dw.diename(&child), depth + 1);
        else if (tag == DW_TAG_lexical_block && depth < MAX_BLOCK_DEPTH)
            search_block(search, &child, function, depth + 1);
    }
}

debug_unit *next_c_unit(module *loaded, size_t *index)
{
    debug_info *info = binary_debug_info(module_binary(loaded));
    const unit_list *units = info ? debug_units(info) : NULL;
    while (units && *index < units->count) {
        debug_unit *unit = unit_at(info, units->offsets[(*index)++]);
        if (unit && unit_with_entries(unit)->language == LANGUAGE_C)
            return unit;
    }
    return NULL;
}

void each_static_variable(value_reader *reader, module *loaded,
                          void (*use)(const static_variable *found, void *context), void *context)
{
    const walked_stack nowhere = {.frames = &(walked_frame){}, .count = 1};
    size_t index = 0;
    for (debug_unit *unit; (unit = next_c_unit(loaded, &index));) {
        unit = unit_with_entries(unit);
        const debug_file *file = file_of(reader, unit);
        code_function root = {loaded, file, .bias = loaded->bias + file->address_base};
        static_search search = {
            {reader, &nowhere, .function = &root, .memory = &reader->memory, .is_static = true},
            use,
            context};
        if (file->dwarf && dw.offdie(file->dwarf, unit->root_offset - file->offset_base, &root.die))
            search_block(&search, &root.die, NULL, 0);
    }
}

/* gcc lists its options, of which the last -O counts. clang describes calls only if it optimises.
 */
static bool is_optimised(Dwarf_Die *function)
{
    const char *producer = die_producer(function);
    if (!has_prefix(producer, "GNU"))
        return die_flag(function, DW_AT_call_all_calls) ||
               die_flag(function, DW_AT_GNU_all_call_sites);
    char level = '0';
    for (const char *option = producer; (option = strstr(option, " -O")); option++)
        level = option[strlen(" -O")];
    return level != '0';
}

function_traits traits_of_function(value_reader *reader, module *loaded, uint64_t address)
{
    code_function *function = function_around(reader, loaded, address);
    if (!function)
        return (function_traits){0};
    return (function_traits){
        function->start, type_of((type_context){reader, function->is_c, NULL, 0}, &function->die),
        die_flag(&function->die, DW_AT_prototyped), die_flag(&function->die, DW_AT_external),
        is_optimised(&function->die)};
}

/* The row of an empty prologue shares its address with the next one. */
bool lacks_prologue(value_reader *reader, module *loaded, uint64_t start)
{
    code_function *function = function_around(reader, loaded, start);
    Dwarf_Die unit;
    Dwarf_Lines *lines;
    size_t count, found = 0;
    if (!function || !dw.diecu(&function->die, &unit, NULL, NULL) ||
        dw.getsrclines(&unit, &lines, &count) != 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        Dwarf_Line *row = dw.onesrcline(lines, i);
        Dwarf_Addr address;
        bool is_end;
        found += dw.lineaddr(row, &address) == 0 && address + function->bias == start &&
                 dw.lineendsequence(row, &is_end) == 0 && !is_end;
    }
    return found > 1;
}
