/* See "Callgrind Format Specification" in valgrind's manual. */
#include "calls/export/export.h"

#include "calls/sums/profile.h"
#include "format/escape.h"

#include <stdlib.h>

typedef struct edge_by_caller {
    uint64_t caller;
    const call_edge *edge;
} edge_by_caller;

/* A number goes first, lest a name that starts with one in brackets be taken for it. */
static void write_place(writer *out, const recording *run, uint32_t index, const char *prefix)
{
    const recorded_function *function = &run->functions.items[index];
    const char *values[] = {function->module, function->file, function->label};
    const char *keys[] = {"ob", *prefix ? "fi" : "fl", "fn"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        write_format(out, "%s%s=(%u) ", prefix, keys[i], index + 1);
        write_escaped(out, values[i] ? values[i] : "???");
        write_char(out, '\n');
    }
}

static void write_cost(writer *out, uint32_t line, uint64_t cost)
{
    write_format(out, "%u %llu\n", line, (unsigned long long)cost);
}

static void write_head(writer *out, const profile *sums)
{
    write_string(out, "# callgrind format\nversion: 1\ncreator: cairn\ncmd: ");
    write_escaped(out, sums->run->command);
    write_format(out, "\npositions: line\nevents: %s\nsummary: %llu\n",
                 sums->run->is_timed ? "Nanoseconds" : "Calls", (unsigned long long)sums->total);
}

void export_callgrind(writer *out, recording *run)
{
    profile sums;
    profile_init(&sums, run);
    LIST_OF(edge_by_caller) edges = {0};
    for (size_t i = 0; i < sums.edges.count; i++)
        LIST_ADD(edges, (edge_by_caller){sums.edges.items[i].caller, &sums.edges.items[i]});
    LIST_SORT_BY_KEY(edges);
    write_head(out, &sums);
    size_t next = 0;
    for (uint32_t i = 0; i < run->functions.count; i++) {
        if (!sums.functions[i].max_recursion)
            continue;
        uint32_t line = run->functions.items[i].line;
        write_char(out, '\n');
        write_place(out, run, i, "");
        write_cost(out, line, sums.functions[i].self);
        for (; next < edges.count && edges.items[next].caller == i; next++) {
            const call_edge *edge = edges.items[next].edge;
            /* Readers would take the cost of no calls for the caller's own. */
            if (!edge->calls)
                continue;
            write_place(out, run, edge->callee, "c");
            write_format(out, "calls=%llu %u\n", (unsigned long long)edge->calls,
                         run->functions.items[edge->callee].line);
            write_cost(out, line, edge->total);
        }
    }
    free(edges.items);
    profile_deinit(&sums);
}
