#include "values/location/call_sites.h"

#include "values/arch/branches.h"
#include "values/location/evaluation.h"

/* In a cache, which cannot hold 0. */
#define NO_TARGET UINTPTR_MAX

typedef struct call_sites {
    cache by_end;
    site_list jumps;
    bool has_all_jumps;
    enum { REENTRY_UNCHECKED, REENTRY_POSSIBLE, REENTRY_IMPOSSIBLE } reentry;
} call_sites;

typedef LIST_OF(call_site) growing_sites;

/* DWARF 5 took these attributes over from gcc, under new numbers. */
static bool either_attribute(Dwarf_Die *die, unsigned name, unsigned gnu_name, Dwarf_Attribute *out)
{
    return dw.attr(die, name, out) || dw.attr(die, gnu_name, out);
}

static void add_site(value_reader *reader, code_function *function, Dwarf_Die *die,
                     growing_sites *jumps)
{
    Dwarf_Attribute attr;
    call_site site = {.die = *die, .home = function};
    bool is_jump = either_attribute(die, DW_AT_call_tail_call, DW_AT_GNU_tail_call, &attr);
    bool is_direct =
        is_jump && either_attribute(die, DW_AT_call_origin, DW_AT_abstract_origin, &attr);
    Dwarf_Addr address;
    if (either_attribute(die, DW_AT_call_return_pc, DW_AT_low_pc, &attr) &&
        dw.formaddr(&attr, &address) == 0) {
        site.end = address + function->bias;
        site.target = is_direct ? jump_target_before(function->module, site.end) : 0;
    } else if (is_direct && dw.formaddr(dw.attr(die, DW_AT_call_pc, &attr), &address) == 0) {
        site.target = jump_target_at(function->module, address + function->bias, &site.end);
    }
    if (is_jump)
        LIST_ADD(*jumps, site);
    if (site.end)
        remember(reader, &function->sites->by_end, site.end,
                 copy_in(&reader->memory, &site, sizeof site));
}

static void add_sites(value_reader *reader, code_function *function, Dwarf_Die *block, int depth,
                      growing_sites *jumps)
{
    FOR_EACH_CHILD(child, block) {
        int tag = dw.tag(&child);
        if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
            add_site(reader, function, &child, jumps);
        else if (tag != DW_TAG_lexical_block && tag != DW_TAG_inlined_subroutine)
            continue;
        else if (depth < MAX_BLOCK_DEPTH)
            add_sites(reader, function, &child, depth + 1, jumps);
        else
            function->sites->has_all_jumps = false;
    }
}

static call_sites *sites_of(value_reader *reader, code_function *function)
{
    if (function->sites)
        return function->sites;
    call_sites *sites = function->sites = allocate_in(&reader->memory, 1, sizeof *sites);
    Dwarf_Die *die = &function->die;
    Dwarf_Attribute flag;
    sites->has_all_jumps =
        either_attribute(die, DW_AT_call_all_calls, DW_AT_GNU_all_call_sites, &flag) ||
        either_attribute(die, DW_AT_call_all_tail_calls, DW_AT_GNU_all_tail_call_sites, &flag);
    growing_sites jumps = {0};
    add_sites(reader, function, die, 0, &jumps);
    sites->jumps = (site_list){LIST_FINISH_IN(&reader->memory, jumps), jumps.count};
    return sites;
}

bool tail_calls_of(value_reader *reader, code_function *function, site_list *jumps)
{
    const call_sites *sites = sites_of(reader, function);
    *jumps = sites->jumps;
    return sites->has_all_jumps;
}

code_function *function_starting_at(value_reader *reader, uint64_t target)
{
    space *process = reader->process;
    code_function *function =
        target ? function_around(reader, process->module_at(process, target), target) : NULL;
    return function && function->start == target ? function : NULL;
}

static void visit(jump_graph *graph, code_function *function)
{
    for (size_t i = 0; i < graph->count; i++)
        if (graph->functions[i] == function)
            return;
    if (function && graph->count < MAX_JUMPED_FUNCTIONS)
        graph->functions[graph->count++] = function;
    else
        graph->is_open = true;
}

void explore_jumps(value_reader *reader, code_function *first, uint64_t goal, jump_graph *graph)
{
    graph->count = 0;
    graph->is_open = graph->has_the_goal = false;
    visit(graph, first);
    for (size_t next = 0; next < graph->count; next++) {
        site_list jumps;
        graph->is_open |= !tail_calls_of(reader, graph->functions[next], &jumps);
        for (size_t i = 0; i < jumps.count; i++) {
            if (jumps.items[i].target == goal)
                graph->has_the_goal = true;
            else
                visit(graph, function_starting_at(reader, jumps.items[i].target));
        }
    }
}

/* Whether tail calls may have led from the function back to itself, with other arguments. */
static bool may_reenter(value_reader *reader, code_function *function)
{
    call_sites *sites = sites_of(reader, function);
    if (sites->reentry == REENTRY_UNCHECKED) {
        jump_graph graph;
        explore_jumps(reader, function, function->start, &graph);
        sites->reentry =
            graph.is_open || graph.has_the_goal ? REENTRY_POSSIBLE : REENTRY_IMPOSSIBLE;
    }
    return sites->reentry == REENTRY_POSSIBLE;
}

/* Completes the view with the frame's function. */
static call_site *waiting_site(frame_view *caller)
{
    located_address where = viewed_frame(caller)->where;
    caller->function = function_of(caller->reader, where);
    if (!caller->function)
        return NULL;
    return (call_site *)cache_get(&sites_of(caller->reader, caller->function)->by_end,
                                  where.address.value);
}

static uint64_t direct_target(value_reader *reader, module_facts *facts, located_address where)
{
    uintptr_t target = cache_get(&facts->calls, where.address.value);
    if (!target) {
        if (module_binary(where.module))
            target = call_target_before(where.module, where.address.value);
        target = target ?: NO_TARGET;
        cache_put(&facts->calls, &reader->memory, where.address.value, target);
    }
    return target != NO_TARGET ? target : 0;
}

bool is_described_direct_call(frame_view caller)
{
    const walked_frame *walked = viewed_frame(&caller);
    const call_site *site = walked->where.address.is_exact ? NULL : waiting_site(&caller);
    module_facts *facts = facts_of(caller.reader, walked->where.module);
    return site && (walked->is_tail_call || direct_target(caller.reader, facts, walked->where));
}

uint64_t called_address(frame_view caller)
{
    const walked_frame *walked = viewed_frame(&caller);
    module_facts *facts = facts_of(caller.reader, walked->where.module);
    if (!facts || walked->where.address.is_exact)
        return 0;
    uint64_t target = walked->is_tail_call ? 0 : direct_target(caller.reader, facts, walked->where);
    call_site *site = target ? NULL : waiting_site(&caller);
    if (!site || walked->is_tail_call)
        return site ? site->target : target;
    Dwarf_Attribute attr;
    operand computed;
    bool is_known =
        either_attribute(&site->die, DW_AT_call_target, DW_AT_GNU_call_site_target, &attr) &&
        evaluate_attribute(&caller, &attr, &computed) == VALUE_KNOWN;
    return is_known ? (uint64_t)computed.bits : 0;
}

static bool is_wanted_argument(Dwarf_Die *argument, passed_value wanted)
{
    Dwarf_Attribute attr;
    Dwarf_Die parameter;
    if (wanted.parameter)
        return either_attribute(argument, DW_AT_call_parameter, DW_AT_abstract_origin, &attr) &&
               dw.formref_die(&attr, &parameter) &&
               die_origin(&parameter).addr == die_origin(wanted.parameter).addr;
    Dwarf_Op *ops;
    size_t count;
    unsigned number;
    return dw.getlocation(dw.attr(argument, DW_AT_location, &attr), &ops, &count) == 0 &&
           count == 1 && names_register(ops, &number) && number == wanted.register_number;
}

bool entry_value(const frame_view *frame, passed_value wanted, operand *result)
{
    if (frame->is_static || frame->index + 1 == frame->stack->count)
        return false;
    frame_view caller = *frame;
    caller.index++;
    caller.scope = NULL;
    if (called_address(caller) != frame->function->start ||
        may_reenter(frame->reader, frame->function))
        return false;
    call_site *site = waiting_site(&caller);
    if (!site)
        return false;
    Dwarf_Attribute passed;
    FOR_EACH_CHILD(argument, &site->die)
        if (is_wanted_argument(&argument, wanted))
            return either_attribute(&argument, DW_AT_call_value, DW_AT_GNU_call_site_value,
                                    &passed) &&
                   evaluate_attribute(&caller, &passed, result) == VALUE_KNOWN;
    return false;
}
