/* A profile as a call graph, in Graphviz's DOT. */
#pragma once

#include "base/writer.h"
#include "calls/sums/profile.h"

typedef struct graph_settings {
    uint64_t max_nodes;   /* 0 for all, with all their edges */
    const char *function; /* start at these, in place of the outermost; see selection.h */
    bool has_no_bridges;  /* go by total time alone, which keeps callers with their callees */
} graph_settings;

/* The way to a function from one that is drawn, by its heaviest callers, which are not. */
typedef struct graph_bridge {
    uint32_t caller, callee;
    uint32_t functions_between;
    uint64_t total; /* of its last edge */
} graph_bridge;

/* What is drawn. */
typedef struct graph_part {
    bool *has_function, *has_edge;
    size_t function_count, edge_count;
    LIST_OF(graph_bridge) bridges;
} graph_part;

/* Keeps the functions with the most self and total time, and their heaviest edges. */
graph_part prune_graph(const profile *sums, const graph_settings *settings);
void graph_part_deinit(graph_part *part);

void write_graph(writer *out, const profile *sums, const graph_settings *settings);

/* Has `dot` draw it into `fd`, as "svg" or "png". */
void draw_graph(int fd, const char *format, const profile *sums, const graph_settings *settings);
