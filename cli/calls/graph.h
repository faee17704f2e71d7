/* A profile as a call graph, in Graphviz's DOT. */
#pragma once

#include "base/writer.h"
#include "calls/profile.h"

typedef struct graph_settings {
    uint64_t max_nodes;   /* 0 for all, with all their edges */
    const char *function; /* start at these, in place of the outermost; see selection.h */
} graph_settings;

/* What is drawn. */
typedef struct graph_part {
    bool *has_function, *has_edge;
    size_t function_count, edge_count;
} graph_part;

/* Keeps the functions with the most total time that hang together, and their heaviest edges.
 * Release both arrays with free(). */
graph_part prune_graph(const profile *sums, const graph_settings *settings);

void write_graph(writer *out, const profile *sums, const graph_settings *settings);

/* Has `dot` draw it into `fd`, as "svg" or "png". */
void draw_graph(int fd, const char *format, const profile *sums, const graph_settings *settings);
