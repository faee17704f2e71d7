/* Total time alone would fill the graph with the wrappers around main's one call. So functions are
 * taken in turn by self time and by total time, wrappers last, and the gaps are bridged. */
#include "calls/reports/graph.h"

#include "calls/model/selection.h"

#include <stdlib.h>

enum { EDGES_PER_NODE = 2, LONGEST_BRIDGE = 100 };

typedef struct candidate {
    bool is_start, is_reached;
    bool is_wrapper; /* most of its calls and nearly all its time go to one callee */
    const call_edge *heaviest_caller;
    bool has_caller[2]; /* that is drawn: with time, and with none as it only recurses */
} candidate;

static void mark_reached(const profile *sums, const char *pattern, candidate *all)
{
    bool *is_selected = select_functions(sums->run, pattern);
    for (size_t i = 0; i < sums->run->functions.count; i++) {
        all[i].is_start = is_selected ? is_selected[i] : sums->functions[i].is_outermost;
        all[i].is_reached = all[i].is_start;
    }
    free(is_selected);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (size_t i = 0; i < sums->edges.count; i++) {
            const call_edge *edge = &sums->edges.items[i];
            if (all[edge->caller].is_reached && !all[edge->callee].is_reached)
                has_grown = all[edge->callee].is_reached = true;
        }
    }
}

static void weigh_edges(const profile *sums, candidate *all)
{
    for (size_t i = 0; i < sums->edges.count; i++) {
        const call_edge *edge = &sums->edges.items[i], **best = &all[edge->callee].heaviest_caller;
        if (all[edge->caller].is_reached && (!*best || edge->total > (*best)->total))
            *best = edge;
        const function_profile *caller = &sums->functions[edge->caller];
        if (edge->total > caller->total / 10 * 9 && 2 * edge->calls > caller->calls)
            all[edge->caller].is_wrapper = true;
    }
}

typedef enum wish { WISH_START, WISH_NO_WRAPPER, WISH_ANY } wish;

/* Adds the next such function of a list that ends at `end`; false if there is none. */
static bool take_next(const profile *sums, const candidate *all, graph_part *part,
                      const function_profile ***next, const function_profile **end, wish wanted)
{
    while (*next < end) {
        ptrdiff_t index = *(*next)++ - sums->functions;
        const candidate *each = &all[index];
        if (!each->is_reached || part->has_function[index] ||
            (wanted == WISH_START && !each->is_start) ||
            (wanted == WISH_NO_WRAPPER && each->is_wrapper))
            continue;
        part->has_function[index] = true;
        part->function_count++;
        return true;
    }
    return false;
}

static void choose_functions(const profile *sums, const candidate *all, size_t limit,
                             function_order hottest, graph_part *part)
{
    size_t count = sums->used_functions;
    const function_profile **by_total = sorted_functions(sums, BY_TOTAL), **starts = by_total;
    const function_profile **by_self = sorted_functions(sums, hottest), **hot = by_self;
    const function_profile **large = by_total;
    while (part->function_count <= limit / 5 &&
           take_next(sums, all, part, &starts, by_total + count, WISH_START)) {
    }
    while (part->function_count < limit &&
           take_next(sums, all, part, &hot, by_self + count, WISH_ANY))
        if (part->function_count < limit && hottest != BY_TOTAL)
            take_next(sums, all, part, &large, by_total + count, WISH_NO_WRAPPER);
    free(by_total);
    free(by_self);
}

static int heaviest_first(const void *first, const void *second)
{
    const call_edge *a = *(const call_edge *const *)first, *b = *(const call_edge *const *)second;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return a < b ? -1 : 1;
}

/* Each function keeps its heaviest caller, and its heaviest recursive one; the rest compete. */
static void choose_edges(const profile *sums, candidate *all, size_t limit, graph_part *part)
{
    LIST_OF(const call_edge *) edges = {0};
    for (size_t i = 0; i < sums->edges.count; i++) {
        const call_edge *edge = &sums->edges.items[i];
        if (part->has_function[edge->caller] && part->has_function[edge->callee])
            LIST_ADD(edges, edge);
    }
    LIST_SORT(edges, heaviest_first);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < edges.count; i++) {
            const call_edge *edge = edges.items[i];
            bool *is_kept = &part->has_edge[edge - sums->edges.items];
            bool *is_served = &all[edge->callee].has_caller[edge->total == 0];
            if (!*is_kept && (round ? part->edge_count < limit : !*is_served)) {
                *is_kept = *is_served = true;
                part->edge_count++;
            }
        }
    }
    free(edges.items);
}

static void add_bridge(const candidate *all, graph_part *part, uint32_t callee)
{
    const call_edge *last = all[callee].heaviest_caller, *edge = last;
    for (uint32_t between = 0; edge && between < LONGEST_BRIDGE; between++) {
        if (part->has_function[edge->caller]) {
            if (between)
                LIST_ADD(part->bridges, (graph_bridge){edge->caller, callee, between, last->total});
            return;
        }
        edge = all[edge->caller].heaviest_caller;
    }
}

graph_part prune_graph(const profile *sums, const graph_settings *settings)
{
    size_t count = sums->run->functions.count;
    graph_part part = {.has_function = allocate(count, sizeof(bool)),
                       .has_edge = allocate(sums->edges.count, sizeof(bool))};
    size_t limit = settings->max_nodes - 1 < UINT32_MAX ? settings->max_nodes : UINT32_MAX;
    candidate *all = allocate(count, sizeof *all);
    mark_reached(sums, settings->function, all);
    weigh_edges(sums, all);
    choose_functions(sums, all, limit, settings->has_no_bridges ? BY_TOTAL : BY_SELF, &part);
    choose_edges(sums, all, limit * EDGES_PER_NODE, &part);
    for (uint32_t i = 0; i < count; i++)
        if (part.has_function[i] && !settings->has_no_bridges)
            add_bridge(all, &part, i);
    free(all);
    return part;
}

void graph_part_deinit(graph_part *part)
{
    free(part->has_function);
    free(part->has_edge);
    free(part->bridges.items);
}
