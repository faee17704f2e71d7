#include "calls/graph.h"

#include "calls/selection.h"

#include <stdlib.h>

enum { EDGES_PER_NODE = 2 };

static void add_function(const profile *sums, graph_part *part, bool *is_reached, size_t index)
{
    part->has_function[index] = true;
    part->function_count++;
    for (size_t i = 0; i < sums->edges.count; i++)
        if (sums->edges.items[i].caller == index)
            is_reached[sums->edges.items[i].callee] = true;
}

static void choose_functions(const profile *sums, const graph_settings *settings, graph_part *part)
{
    size_t count = sums->used_functions, limit = settings->max_nodes ?: count;
    bool *is_reached = select_functions(sums->run, settings->function);
    bool takes_all = !is_reached && limit >= count;
    if (!is_reached) {
        is_reached = allocate(sums->run->functions.count, sizeof(bool));
        for (size_t i = 0; i < sums->run->functions.count; i++)
            is_reached[i] = sums->functions[i].is_outermost;
    }
    const function_profile **sorted = sorted_functions(sums, BY_TOTAL);
    for (size_t i = 0; i < count && part->function_count < limit; i++) {
        size_t index = (size_t)(sorted[i] - sums->functions);
        if (takes_all) {
            part->has_function[index] = true;
            part->function_count++;
        } else if (is_reached[index] && !part->has_function[index]) {
            add_function(sums, part, is_reached, index);
            i = (size_t)-1; /* it may have brought a heavier one within reach */
        }
    }
    free(sorted);
    free(is_reached);
}

static int heaviest_first(const void *first, const void *second)
{
    const call_edge *a = *(const call_edge *const *)first, *b = *(const call_edge *const *)second;
    if (a->total != b->total)
        return a->total > b->total ? -1 : 1;
    return a < b ? -1 : 1;
}

/* Each function keeps its heaviest caller, and its heaviest recursive one; the rest compete. */
static void choose_edges(const profile *sums, size_t limit, graph_part *part)
{
    LIST_OF(const call_edge *) edges = {0};
    for (const call_edge *edge = sums->edges.items; edge < sums->edges.items + sums->edges.count;
         edge++)
        if (part->has_function[edge->caller] && part->has_function[edge->callee])
            LIST_ADD(edges, edge);
    if (edges.count)
        qsort(edges.items, edges.count, sizeof(call_edge *), heaviest_first);
    bool(*has_caller)[2] = allocate(sums->run->functions.count, sizeof *has_caller);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < edges.count; i++) {
            const call_edge *edge = edges.items[i];
            bool *is_kept = &part->has_edge[edge - sums->edges.items];
            bool *is_served = &has_caller[edge->callee][edge->total == 0];
            if (!*is_kept && (round ? part->edge_count < limit : !*is_served)) {
                *is_kept = *is_served = true;
                part->edge_count++;
            }
        }
    }
    free(has_caller);
    free(edges.items);
}

graph_part prune_graph(const profile *sums, const graph_settings *settings)
{
    graph_part part = {.has_function = allocate(sums->run->functions.count, sizeof(bool)),
                       .has_edge = allocate(sums->edges.count, sizeof(bool))};
    choose_functions(sums, settings, &part);
    bool has_limit = settings->max_nodes && settings->max_nodes < UINT32_MAX;
    choose_edges(sums, has_limit ? settings->max_nodes * EDGES_PER_NODE : SIZE_MAX, &part);
    return part;
}
