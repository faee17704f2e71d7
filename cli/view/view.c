#include "view/view.h"

#include "calls/reports/graph.h"
#include "calls/reports/report.h"
#include "page/json.h"

#include <stdlib.h>

enum { GRAPH_FUNCTIONS = 12 };

static void write_graph_functions(writer *out, const profile *sums)
{
    graph_part part =
        prune_graph(sums, &(graph_settings){.max_nodes = GRAPH_FUNCTIONS, .has_no_bridges = true});
    const char *comma = "";
    write_char(out, '[');
    for (size_t i = 0; i < sums->run->functions.count; i++) {
        if (part.has_function[i]) {
            write_format(out, "%s%zu", comma, i);
            comma = ",";
        }
    }
    write_char(out, ']');
    graph_part_deinit(&part);
}

void write_view_json(writer *out, recording *run)
{
    profile sums;
    profile_init(&sums, run);
    write_string(out, "{\"report\":");
    write_report_json(out, &sums, BY_TOTAL, 0);
    write_key(out, "graph");
    write_graph_functions(out, &sums);
    profile_deinit(&sums);
    EACH_IN_LIST(out, "labels", i, run->functions.count)
        write_json_string(out, run->functions.items[i].label);
    write_key(out, "flame");
    write_flame(out, run);
    write_key(out, "timeline");
    write_timeline(out, run);
    write_char(out, '}');
}
