#include "calls/reports/graph.h"

#include "io/message.h"
#include "io/terminal_text.h"
#include "launch/tool.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { NAME_WIDTH = 40, COMMAND_WIDTH = 60, WIDEST_EDGE = 4 };

#define RECURSION_COLOUR "#5b3fc4"

/* Printable text inside a quoted string. Graphviz reads HTML entities even there. */
static void write_dot_text(writer *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            write_char(out, '\\');
        write_string(out, *text == '&' ? "&amp;" : (char[]){*text, '\0'});
    }
}

static void write_id(writer *out, const char *before, const profile *sums, uint32_t function)
{
    write_format(out, "%s\"", before);
    write_dot_text(out, sums->run->functions.items[function].label);
    write_char(out, '"');
}

static void write_cut(writer *out, const char *text, size_t width)
{
    char *cut = printable(text, width);
    write_dot_text(out, cut);
    free(cut);
}

/* In thousandths. */
static unsigned share(uint64_t part, uint64_t whole)
{
    return part < whole ? (unsigned)(1000 * (double)part / (double)whole + 0.5) : 1000;
}

/* From near white through amber to red; black text stays legible on all of it. */
static void write_heat(writer *out, unsigned heat)
{
    static const int stops[][3] = {{250, 250, 247}, {255, 214, 130}, {244, 116, 90}};
    int far = (int)(heat > 500 ? heat - 500 : heat);
    const int *from = stops[heat > 500], *to = stops[1 + (heat > 500)];
    write_char(out, '#');
    for (size_t i = 0; i < COUNT_OF(stops[0]); i++)
        write_format(out, "%02x", (unsigned)(from[i] + (to[i] - from[i]) * far / 500));
}

static void write_node(writer *out, const profile *sums, uint32_t index, uint64_t hottest)
{
    const function_profile *function = &sums->functions[index];
    write_id(out, "    ", sums, index);
    write_string(out, " [label=\"");
    write_cut(out, function->function->label, NAME_WIDTH);
    write_format(out, "\\n%s", counted(function->calls, "call").text);
    if (function->max_recursion > 1)
        write_format(out, ", %u deep", function->max_recursion);
    if (sums->run->is_timed)
        write_format(out, "\\n%s, self %s", duration_text(function->total).text,
                     duration_text(function->self).text);
    write_string(out, "\", fillcolor=\"");
    write_heat(out, share(function->self, hottest));
    write_char(out, '"');
    if (function->max_recursion > 1)
        write_string(out, ", color=\"" RECURSION_COLOUR "\", penwidth=2");
    write_string(out, "];\n");
}

/* Leaves its attributes open. */
static void start_arrow(writer *out, const profile *sums, uint32_t from, uint32_t to, uint64_t time)
{
    unsigned tenths = 10 + share(time, sums->total) * (WIDEST_EDGE - 1) / 100;
    write_id(out, "    ", sums, from);
    write_id(out, " -> ", sums, to);
    write_format(out, " [penwidth=%u.%u", tenths / 10, tenths % 10);
}

static void write_bridge(writer *out, const profile *sums, const graph_bridge *bridge)
{
    start_arrow(out, sums, bridge->caller, bridge->callee, bridge->total);
    write_format(out, ", label=\" via %u \", style=dotted, fontcolor=\"#777777\"];\n",
                 bridge->functions_between);
}

static void write_edge(writer *out, const profile *sums, const call_edge *edge)
{
    start_arrow(out, sums, edge->caller, edge->callee, edge->total);
    write_format(out, ", label=\" %s \"", edge->calls ? number_text(edge->calls).text : "resumes");
    if (edge->is_recursive)
        write_string(out, ", style=dashed, color=\"" RECURSION_COLOUR
                          "\", fontcolor=\"" RECURSION_COLOUR "\"");
    write_string(out, "];\n");
}

static void write_omissions(writer *out, const profile *sums, const graph_part *part)
{
    if (part->function_count == sums->used_functions && part->edge_count == sums->edges.count)
        return;
    uint64_t self = 0;
    for (size_t i = 0; i < sums->run->functions.count; i++)
        self += part->has_function[i] ? 0 : sums->functions[i].self;
    char *text =
        new_string("left out %zu of %zu functions, with %u%% of the %s, and %zu of %zu edges",
                   sums->used_functions - part->function_count, sums->used_functions,
                   (share(self, sums->total) + 5) / 10, sums->run->is_timed ? "self time" : "calls",
                   sums->edges.count - part->edge_count, sums->edges.count);
    write_format(out, "\\nPruned: %s", text);
    if (part->bridges.count)
        write_string(out, "\\nDotted arrows pass through that many of them.");
    message("%s; --max-nodes sets how many are drawn", text);
    free(text);
}

static void write_caption(writer *out, const profile *sums, const graph_part *part)
{
    bool has_recursion = false;
    for (size_t i = 0; i < sums->edges.count; i++)
        has_recursion |= part->has_edge[i] && sums->edges.items[i].is_recursive;
    write_string(out, "    label=\"\\n");
    write_cut(out, sums->run->command, COMMAND_WIDTH);
    write_format(out, ": %s", counted(sums->calls, "call").text);
    if (sums->run->is_timed)
        write_format(out, " in %s", duration_text(sums->elapsed).text);
    write_format(out, "\\nRedder: more %s. Arrows count calls%s.",
                 sums->run->is_timed ? "self time" : "calls",
                 has_recursion ? "; dashed ones recurse" : "");
    write_omissions(out, sums, part);
    if (recording_end_text(sums->run))
        write_format(out, "\\nThe recording stops early: %s", recording_end_text(sums->run));
    write_string(out, "\";\n");
}

void write_graph(writer *out, const profile *sums, const graph_settings *settings)
{
    graph_part part = prune_graph(sums, settings);
    write_string(out, "digraph calls {\n"
                      "    graph [fontname=\"Helvetica\", fontsize=11, fontcolor=\"#555555\", "
                      "nodesep=0.35, ranksep=0.35, pad=0.2];\n"
                      "    node [shape=box, style=\"filled,rounded\", fontname=\"Helvetica\", "
                      "fontsize=11, color=\"#999999\", margin=\"0.15,0.09\"];\n"
                      "    edge [fontname=\"Helvetica\", fontsize=10, color=\"#777777\", "
                      "arrowsize=0.7];\n");
    write_caption(out, sums, &part);
    uint64_t hottest = 1;
    for (size_t i = 0; i < sums->run->functions.count; i++)
        if (part.has_function[i] && sums->functions[i].self > hottest)
            hottest = sums->functions[i].self;
    for (uint32_t i = 0; i < sums->run->functions.count; i++)
        if (part.has_function[i])
            write_node(out, sums, i, hottest);
    for (size_t i = 0; i < sums->edges.count; i++)
        if (part.has_edge[i])
            write_edge(out, sums, &sums->edges.items[i]);
    for (size_t i = 0; i < part.bridges.count; i++)
        write_bridge(out, sums, &part.bridges.items[i]);
    write_string(out, "}\n");
    graph_part_deinit(&part);
}

void draw_graph(int fd, const char *format, const profile *sums, const graph_settings *settings)
{
    char storage[4096];
    writer source = writer_to_fd(memfd_create("graph", MFD_CLOEXEC), storage, sizeof storage);
    if (source.fd >= 0)
        write_graph(&source, sums, settings);
    if (source.fd < 0 || !writer_flush(&source) || lseek(source.fd, 0, SEEK_SET) != 0)
        fail("cannot pass the graph to dot: %s", strerror(source.error ?: errno));
    int status,
        error = run_tool((char *[]){"dot", "-T", (char *)format, NULL}, source.fd, fd, &status);
    if (error)
        fail("cannot run dot: %s; install Graphviz, or ask for DOT", strerror(error));
    if (status && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE))
        fail("dot could not draw the graph");
    close(source.fd);
}
