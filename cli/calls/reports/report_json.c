#include "calls/reports/report.h"

#include "format/escape.h"

#include <stdlib.h>

static void write_name(writer *out, const char *before, const profile *sums, uint32_t function)
{
    write_string(out, before);
    write_json_string(out, sums->run->functions.items[function].name);
}

static void write_json_number(writer *out, const char *key, uint64_t value)
{
    write_format(out, ", \"%s\": ", key);
    write_decimal(out, value);
}

void write_function_json(writer *out, const profile *sums, const function_profile *each)
{
    uint32_t index = (uint32_t)(each - sums->functions);
    write_name(out, "{\"name\": ", sums, index);
    write_json_number(out, "id", index);
    write_json_member(out, "file", each->function->file);
    if (each->function->line)
        write_json_number(out, "line", each->function->line);
    write_json_member(out, "module", each->function->module);
    write_json_number(out, "calls", each->calls);
    if (sums->run->is_timed) {
        write_json_number(out, "total_ns", each->total);
        write_json_number(out, "self_ns", each->self);
    }
    if (each->frame_bytes || !each->is_unmeasured)
        write_json_number(out, "frame_bytes", each->frame_bytes);
    write_json_number(out, "max_recursion", each->max_recursion);
    write_char(out, '}');
}

static void write_edges(writer *out, const profile *sums)
{
    const char *comma = "";
    write_string(out, ", \"edges\": [");
    for (size_t i = 0; i < sums->edges.count; i++) {
        const call_edge *edge = &sums->edges.items[i];
        write_string(out, comma);
        write_name(out, "{\"caller\": ", sums, edge->caller);
        write_name(out, ", \"callee\": ", sums, edge->callee);
        write_json_number(out, "calls", edge->calls);
        write_json_number(out, "caller_id", edge->caller);
        write_json_number(out, "callee_id", edge->callee);
        write_char(out, '}');
        comma = ", ";
    }
    write_char(out, ']');
}

static void write_recursion(writer *out, const profile *sums)
{
    function_list *lists = recursive_functions(sums, BY_INDEX);
    for (uint32_t i = 0; i <= sums->cycle_count; i++) {
        write_string(out, i == 0 ? ", \"direct_recursion\": [" : i == 1 ? "[" : ", [");
        for (size_t at = 0; at < lists[i].count; at++) {
            write_string(out, at ? ", " : "");
            write_json_string(out, lists[i].items[at]->function->name);
        }
        write_string(out, i == 0 ? "], \"mutual_recursion\": [" : "]");
        free(lists[i].items);
    }
    write_string(out, "]");
    free(lists);
}

void write_run_members(writer *out, const profile *sums)
{
    const recording *run = sums->run;
    write_json_member(out, "command", run->command);
    write_json_member(out, "filters", run->filters);
    write_json_member(out, "stops_early", recording_end_text(run));
    write_json_number(out, "threads", sums->used_threads);
    write_json_number(out, "calls", sums->calls);
    write_json_number(out, "max_depth", sums->max_depth);
    if (run->is_timed) {
        write_json_number(out, "elapsed_ns", sums->elapsed);
        write_json_number(out, "total_ns", sums->total);
        write_json_number(out, "overhead_ns", profile_overhead(sums));
    }
    write_json_number(out, "peak_stack_bytes", sums->peak_stack_bytes);
    write_string(out, ", \"peak_stack_path\": [");
    for (size_t i = 0; i < sums->peak_path.count; i++)
        write_name(out, i ? ", " : "", sums, sums->peak_path.items[i].function);
    write_char(out, ']');
}

void write_report_json(writer *out, const profile *sums, function_order order, uint64_t top)
{
    write_string(out, "{\"version\": 1");
    write_run_members(out, sums);
    write_string(out, ", \"functions\": [");
    const function_profile **sorted = sorted_functions(sums, order);
    for (size_t i = 0; i < sums->used_functions && (!top || i < top); i++) {
        write_string(out, i ? ", " : "");
        write_function_json(out, sums, sorted[i]);
    }
    free(sorted);
    write_char(out, ']');
    write_edges(out, sums);
    write_recursion(out, sums);
    write_char(out, '}');
}
