#include "values/entries/scope.h"

#include "symbols/resolve.h"

#include <stdlib.h>

/* The calls of one address. */
typedef struct call_scopes {
    size_t count;
    struct {
        uint64_t entry_offset;
        const variable_scope *variables;
    } calls[];
} call_scopes;

typedef struct found_variable {
    scope_variable variable;
    size_t block_depth, position;
} found_variable;

typedef struct collector {
    uint64_t pc; /* libdw's */
    LIST_OF(found_variable) found;
    arena scratch;
    cache numbers; /* origin -> index + 1 */
    size_t position;
} collector;

static const char *visible_name(Dwarf_Die *die, bool is_argument)
{
    return is_argument || !die_flag(die, DW_AT_artificial) ? dw.diename(die) : NULL;
}

/* The abstract entry decides the order, since a copy may list its arguments in any. */
static void add_variable(collector *all, Dwarf_Die *die, size_t block_depth, bool is_abstract)
{
    Dwarf_Die origin = die_origin(die);
    Dwarf_Attribute flag;
    if (dw.attr(&origin, DW_AT_declaration, &flag))
        return;
    bool is_argument = dw.tag(&origin) == DW_TAG_formal_parameter;
    scope_variable variable = {*die,
                               origin.addr,
                               visible_name(die, is_argument),
                               (uint32_t)die_number(die, DW_AT_decl_line, 0),
                               is_argument,
                               is_abstract};
    size_t number = cache_get(&all->numbers, (uintptr_t)origin.addr);
    if (number == 0 || !all->found.items) {
        LIST_ADD(all->found, (found_variable){variable, block_depth, all->position++});
        cache_put(&all->numbers, &all->scratch, (uintptr_t)origin.addr, all->found.count);
    } else if (!is_abstract && (all->found.items[number - 1].variable.is_abstract ||
                                dw.attr(die, DW_AT_location, &flag))) {
        all->found.items[number - 1].variable = variable;
    }
}

static void collect(collector *all, Dwarf_Die *block, size_t depth, bool is_abstract)
{
    if (depth == MAX_BLOCK_DEPTH)
        return;
    /* A copy leaves out static variables, and those that were optimised away. */
    Dwarf_Die origin = die_origin(block);
    if (!is_abstract && origin.addr != block->addr)
        collect(all, &origin, depth, true);
    FOR_EACH_CHILD(child, block) {
        int tag = dw.tag(&child);
        if (tag == DW_TAG_formal_parameter || tag == DW_TAG_variable)
            add_variable(all, &child, depth, is_abstract);
        else if (tag == DW_TAG_GNU_formal_parameter_pack ||
                 (tag == DW_TAG_lexical_block && !is_abstract && dw.haspc(&child, all->pc) == 1))
            collect(all, &child, depth + 1, is_abstract);
    }
}

static int compare_variables(const void *first, const void *second)
{
    const found_variable *a = first, *b = second;
    if (a->variable.is_argument != b->variable.is_argument)
        return a->variable.is_argument ? -1 : 1;
    if (!a->variable.is_argument && a->block_depth != b->block_depth)
        return a->block_depth < b->block_depth ? -1 : 1;
    if (!a->variable.is_argument && a->variable.line != b->variable.line)
        return a->variable.line < b->variable.line ? -1 : 1;
    return a->position < b->position ? -1 : a->position > b->position;
}

static void note_statics(value_reader *reader, Dwarf_Die *parent, size_t depth)
{
    Dwarf_Attribute attr;
    FOR_EACH_CHILD(child, parent) {
        int tag = dw.tag(&child);
        bool has_code =
            dw.attr(&child, DW_AT_low_pc, &attr) || dw.attr(&child, DW_AT_ranges, &attr);
        if (tag == DW_TAG_variable && dw.attr(&child, DW_AT_location, &attr))
            remember(reader, &reader->statics, (uintptr_t)die_origin(&child).addr,
                     copy_in(&reader->memory, &child, sizeof child));
        else if ((tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) && !has_code &&
                 depth < MAX_BLOCK_DEPTH)
            note_statics(reader, &child, depth + 1);
    }
}

/* Under LTO, gcc locates an inlined function's static variables apart from all its copies. */
static void find_static(value_reader *reader, Dwarf_Die *call, scope_variable *variable)
{
    Dwarf_Die unit;
    if (variable->die.cu == call->cu || !dw.diecu(call, &unit, NULL, NULL))
        return;
    if (!cache_get(&reader->statics, (uintptr_t)unit.addr)) {
        remember(reader, &reader->statics, (uintptr_t)unit.addr, unit.addr);
        note_statics(reader, &unit, 0);
    }
    Dwarf_Die *located = (Dwarf_Die *)cache_get(&reader->statics, (uintptr_t)variable->origin);
    if (located)
        variable->die = *located;
}

static const variable_scope *read_scope(value_reader *reader, Dwarf_Die *call, uint64_t pc)
{
    collector all = {.pc = pc};
    collect(&all, call, 0, false);
    size_t count = all.found.count;
    LIST_SORT(all.found, compare_variables);
    scope_variable *variables = allocate_in(&reader->memory, count, sizeof *variables);
    for (size_t i = 0; i < count; i++) {
        variables[i] = all.found.items[i].variable;
        if (variables[i].is_abstract)
            find_static(reader, call, &variables[i]);
    }
    free(all.found.items);
    arena_deinit(&all.scratch);
    return copy_in(&reader->memory, &(variable_scope){variables, count}, sizeof(variable_scope));
}

static call_scopes *find_calls(value_reader *reader, module *loaded, uint64_t address)
{
    binary *program = module_binary(loaded);
    uint64_t linked = address - loaded->bias;
    code_place place = place_at(program, linked);
    size_t count = resolve_place(program, &place, linked, NULL, NULL, 0);
    source_call *calls = allocate(count + 1, sizeof *calls);
    resolve_place(program, &place, linked, NULL, calls, count);
    call_scopes *all = allocate_in(&reader->memory, 1, sizeof *all + count * sizeof all->calls[0]);
    for (all->count = 0; all->count < count; all->count++)
        all->calls[all->count].entry_offset = calls[all->count].entry_offset;
    free(calls);
    return all;
}

const variable_scope *scope_at_level(value_reader *reader, const code_function *function,
                                     uint64_t address, size_t level)
{
    cache *scopes = &facts_of(reader, function->module)->scopes;
    call_scopes *all = (call_scopes *)cache_get(scopes, address);
    if (!all) {
        all = find_calls(reader, function->module, address);
        remember(reader, scopes, address, all);
    }
    if (level >= all->count)
        return NULL;
    const debug_file *file = function->file;
    Dwarf_Die call;
    if (!all->calls[level].variables &&
        dw.offdie(file->dwarf, all->calls[level].entry_offset - file->offset_base, &call))
        all->calls[level].variables = read_scope(reader, &call, address - function->bias);
    return all->calls[level].variables;
}

Dwarf_Die scope_copy_of(const variable_scope *sight, Dwarf_Die *variable)
{
    for (size_t i = 0; sight && i < sight->count; i++)
        if (sight->variables[i].origin == variable->addr)
            return sight->variables[i].die;
    return *variable;
}
