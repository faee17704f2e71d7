/* Finds the groups of mutually recursive functions: the call graph's strongly connected components,
 * by Kosaraju's two searches. */
#include "calls/sums/profile.h"

#include <stdlib.h>

/* Each function's edges in one direction, as linked lists of their indexes + 1. */
typedef struct adjacency {
    const call_edge *edges;
    bool is_reversed;
    uint32_t *first, *next;
} adjacency;

typedef LIST_OF(uint32_t) index_list;

static adjacency link_edges(const profile *sums, bool is_reversed)
{
    adjacency graph = {sums->edges.items, is_reversed,
                       allocate(sums->run->functions.count, sizeof(uint32_t)),
                       allocate(sums->edges.count, sizeof(uint32_t))};
    for (uint32_t i = 0; i < sums->edges.count; i++) {
        uint32_t from = is_reversed ? graph.edges[i].callee : graph.edges[i].caller;
        graph.next[i] = graph.first[from];
        graph.first[from] = i + 1;
    }
    return graph;
}

/* Marks what `start` reaches, and lists each when its search is over. Uses up the graph. */
static void search(adjacency *graph, uint32_t start, uint32_t *marks, index_list *finished)
{
    index_list path = {0};
    marks[start] = start + 1;
    LIST_ADD(path, start);
    while (path.count) {
        uint32_t at = path.items[path.count - 1], edge = graph->first[at];
        if (!edge) {
            LIST_ADD(*finished, at);
            path.count--;
            continue;
        }
        graph->first[at] = graph->next[edge - 1];
        const call_edge *taken = &graph->edges[edge - 1];
        uint32_t to = graph->is_reversed ? taken->caller : taken->callee;
        if (!marks[to]) {
            marks[to] = start + 1;
            LIST_ADD(path, to);
        }
    }
    free(path.items);
}

/* For each function, a number from 1 to their count that its component shares. */
static uint32_t *find_components(const profile *sums)
{
    size_t count = sums->run->functions.count;
    uint32_t *seen = allocate(count, sizeof *seen), *components = allocate(count, sizeof *seen);
    adjacency forward = link_edges(sums, false), backward = link_edges(sums, true);
    index_list order = {0}, unused = {0};
    for (uint32_t i = 0; i < count; i++)
        if (!seen[i])
            search(&forward, i, seen, &order);
    for (size_t i = order.count; i--;)
        if (!components[order.items[i]])
            search(&backward, order.items[i], components, &unused);
    void *scraps[] = {seen,          forward.first, forward.next, backward.first,
                      backward.next, order.items,   unused.items};
    for (size_t i = 0; i < COUNT_OF(scraps); i++)
        free(scraps[i]);
    return components;
}

/* Two functions may each call the other at different times, which is no recursion. */
void find_cycles(profile *sums)
{
    size_t count = sums->run->functions.count;
    uint32_t *components = find_components(sums), *cycles = allocate(count + 1, sizeof *cycles);
    for (size_t i = 0; i < sums->edges.count; i++) {
        const call_edge *edge = &sums->edges.items[i];
        if (edge->caller == edge->callee)
            sums->functions[edge->callee].calls_itself = true;
        else if (edge->is_recursive && !cycles[components[edge->callee]])
            cycles[components[edge->callee]] = ++sums->cycle_count;
    }
    for (size_t i = 0; i < count; i++)
        sums->functions[i].cycle = cycles[components[i]];
    free(components);
    free(cycles);
}

function_list *recursive_functions(const profile *sums, function_order order)
{
    function_list *lists = allocate(sums->cycle_count + 1, sizeof *lists);
    const function_profile **sorted = sorted_functions(sums, order);
    for (size_t i = 0; i < sums->used_functions; i++) {
        if (sorted[i]->calls_itself)
            LIST_ADD(lists[0], sorted[i]);
        if (sorted[i]->cycle)
            LIST_ADD(lists[sorted[i]->cycle], sorted[i]);
    }
    free(sorted);
    return lists;
}
