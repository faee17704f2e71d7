/* Puts back the frames that tail calls removed, where the recorded jumps leave no doubt. */
#include "unwind/tables.h"
#include "values/location/call_sites.h"

typedef LIST_OF(located_address) jump_list;

/* The jumps that surely ran, earliest first, between a call of `first` and the frame at `pc`. */
typedef struct tail_chain {
    uint64_t first, pc;
    const module *module;
    jump_list jumps;
} tail_chain;

static located_address address_of(const call_site *jump)
{
    return (located_address){{.value = jump->end}, jump->home->module};
}

/* The one jump by which `from` can have reached the goal. NULL if there is any doubt. */
static const call_site *only_way_on(value_reader *reader, code_function *from, uint64_t goal)
{
    site_list jumps;
    if (!tail_calls_of(reader, from, &jumps))
        return NULL;
    const call_site *way = NULL;
    for (size_t i = 0; i < jumps.count; i++) {
        const call_site *jump = &jumps.items[i];
        jump_graph beyond = {.has_the_goal = true};
        if (jump->target != goal)
            explore_jumps(reader, function_starting_at(reader, jump->target), goal, &beyond);
        if (beyond.has_the_goal && !way)
            way = jump;
        else if (beyond.has_the_goal || beyond.is_open)
            return NULL;
    }
    return way;
}

/* The one jump in the graph that leads to `goal`, or NULL. */
static const call_site *only_way_to(value_reader *reader, const jump_graph *graph, uint64_t goal)
{
    const call_site *way = NULL;
    for (size_t number = 0; number < graph->count; number++) {
        site_list jumps;
        tail_calls_of(reader, graph->functions[number], &jumps);
        for (size_t i = 0; i < jumps.count; i++) {
            if (jumps.items[i].target == goal && way)
                return NULL;
            if (jumps.items[i].target == goal)
                way = &jumps.items[i];
        }
    }
    return way;
}

/* Where the ways from `from` part, they may meet again before the goal. */
static void add_last_jumps(value_reader *reader, code_function *from, uint64_t goal, jump_list *all)
{
    jump_graph graph;
    explore_jumps(reader, from, goal, &graph);
    const call_site *last[MAX_JUMPED_FUNCTIONS];
    size_t count = 0;
    while (!graph.is_open && count < graph.count && goal != from->start &&
           (last[count] = only_way_to(reader, &graph, goal)))
        goal = last[count++]->home->start;
    while (count)
        LIST_ADD(*all, address_of(last[--count]));
}

static jump_list find_jumps(value_reader *reader, uint64_t first, uint64_t goal)
{
    jump_list all = {0};
    code_function *from = function_starting_at(reader, first);
    while (from && from->start != goal && all.count < MAX_JUMPED_FUNCTIONS) {
        const call_site *jump = only_way_on(reader, from, goal);
        if (!jump) {
            add_last_jumps(reader, from, goal, &all);
            break;
        }
        LIST_ADD(all, address_of(jump));
        from = jump->target != goal ? function_starting_at(reader, jump->target) : NULL;
    }
    all.items = LIST_FINISH_IN(&reader->memory, all);
    return all;
}

/* The call-frame tables know where most functions start, which saves opening any debug data. */
static jump_list jumps_to_frame(value_reader *reader, uint64_t first, located_address callee)
{
    frame_rules rules;
    find_frame_rules(callee.module, lookup_address(callee.address), &rules);
    uint64_t goal = rules.result == TABLE_FOUND ? rules.entry.start + callee.module->bias : 0;
    const code_function *function = goal != first ? function_of(reader, callee) : NULL;
    if (function)
        goal = function->start;
    return goal && goal != first ? find_jumps(reader, first, goal) : (jump_list){0};
}

static const tail_chain *chain_between(value_reader *reader, uint64_t first, located_address callee)
{
    uint64_t pc = lookup_address(callee.address);
    uintptr_t key = bytes_hash((bytes){(const uint8_t *)&pc, sizeof pc}, first) | 1;
    tail_chain *chain = (tail_chain *)cache_get(&reader->chains, key);
    if (!chain || chain->first != first || chain->pc != pc || chain->module != callee.module) {
        chain = allocate_in(&reader->memory, 1, sizeof *chain);
        *chain = (tail_chain){first, pc, callee.module, jumps_to_frame(reader, first, callee)};
        remember(reader, &reader->chains, key, chain);
    }
    return chain;
}

walked_stack restore_tail_calls(value_reader *reader, walked_stack stack, arena *memory)
{
    LIST_OF(walked_frame) frames = {0};
    size_t copied = 0;
    for (size_t index = 1; index < stack.count; index++) {
        int steps_left = MAX_LOCATION_STEPS;
        uint64_t first =
            called_address((frame_view){reader, &stack, index, .memory = memory,
                                        .is_memory_stale = true, .steps_left = &steps_left});
        if (!first)
            continue;
        jump_list jumps = chain_between(reader, first, stack.frames[index - 1].where)->jumps;
        for (; jumps.count && copied < index; copied++)
            LIST_ADD(frames, stack.frames[copied]);
        /* A jump gives up its frame and registers, so none are known. */
        while (jumps.count--)
            LIST_ADD(frames,
                     (walked_frame){.where = jumps.items[jumps.count], .is_tail_call = true});
    }
    if (copied == 0)
        return stack;
    for (; copied < stack.count; copied++)
        LIST_ADD(frames, stack.frames[copied]);
    stack.frames = LIST_FINISH_IN(memory, frames);
    stack.count = frames.count;
    return stack;
}
