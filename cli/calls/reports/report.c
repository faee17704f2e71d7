#include "calls/reports/report.h"

#include "calls/reports/table.h"
#include "io/terminal_text.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LONGEST_CYCLE = 8, PATH_ENDS = 24, LISTED_NAMES = 12, COMMAND_WIDTH = 100 };

static const char *label_of(const profile *sums, uint32_t function)
{
    return sums->run->functions.items[function].label;
}

static void write_summary(writer *out, const profile *sums)
{
    const recording *run = sums->run;
    char *command = printable(run->command, COMMAND_WIDTH);
    write_paragraph(
        out, "%s: %s of %s%s%s%s%s, at most %u deep", command, counted(sums->calls, "call").text,
        counted(sums->used_functions, "function").text, run->is_timed ? " in " : "",
        run->is_timed ? duration_text(sums->elapsed).text : "",
        sums->used_threads > 1 ? " on " : "",
        sums->used_threads > 1 ? counted(sums->used_threads, "thread").text : "", sums->max_depth);
    free(command);
    if (run->filters)
        write_paragraph(out, "Recorded with %s", run->filters);
    if (recording_end_text(run))
        write_paragraph(out, "The recording stops early: %s.", recording_end_text(run));
}

static void write_functions(writer *out, const profile *sums, function_order order, uint64_t top)
{
    bool is_timed = sums->run->is_timed;
    const function_profile **sorted = sorted_functions(sums, order);
    size_t count = top && top < sums->used_functions ? top : sums->used_functions;
    table rows = {0};
    table_add_row(&rows, "function", "calls", is_timed ? "total" : "", is_timed ? "self" : "",
                  "frame", "recursion", NULL);
    for (size_t i = 0; i < count; i++) {
        const function_profile *each = sorted[i];
        table_add_row(&rows, each->function->label, number_text(each->calls).text,
                      is_timed ? duration_text(each->total).text : "",
                      is_timed ? duration_text(each->self).text : "", frame_text(each).text,
                      each->max_recursion > 1 ? number_text(each->max_recursion).text : "-", NULL);
    }
    write_char(out, '\n');
    table_write(&rows, out);
    if (count < sums->used_functions)
        write_paragraph(out, "... and %zu more", sums->used_functions - count);
    free(sorted);
}

/* The part of a path that repeats most steps from its start. */
typedef struct stretch {
    size_t length, repeats;
} stretch;

static stretch first_stretch(const path_step *steps, size_t count)
{
    stretch best = {1, 1};
    for (size_t length = 1; length <= LONGEST_CYCLE; length++) {
        size_t end = length;
        while (end < count && steps[end].function == steps[end - length].function)
            end++;
        if (end / length > 1 && end / length * length > best.length * best.repeats)
            best = (stretch){length, end / length};
    }
    return best;
}

static void add_stretch(table *rows, const profile *sums, const path_step *steps, stretch part)
{
    char storage[256];
    writer names = writer_to_memory(storage, sizeof storage);
    for (size_t i = 0; i < part.length; i++)
        write_format(&names, "%s%s", i ? " > " : "", label_of(sums, steps[i].function));
    if (part.repeats > 1)
        write_format(&names, " (%zu times)", part.repeats);
    table_add_row(rows, allocated(writer_text(&names)),
                  number_text(steps[part.length * part.repeats - 1].stack_bytes).text, NULL);
    writer_deinit(&names);
}

static void write_peak(writer *out, const profile *sums)
{
    const path_step *steps = sums->peak_path.items;
    size_t count = sums->peak_path.count;
    LIST_OF(stretch) parts = {0};
    for (size_t at = 0; at < count;) {
        stretch part = first_stretch(steps + at, count - at);
        LIST_ADD(parts, part);
        at += part.length * part.repeats;
    }
    write_char(out, '\n');
    if (sums->used_threads > 1 && sums->peak_thread)
        write_paragraph(out, "Peak stack use: %" PRIu64 " bytes, on thread %u \"%s\", by this path",
                        sums->peak_stack_bytes, sums->peak_thread->tid, sums->peak_thread->name);
    else
        write_paragraph(out, "Peak stack use: %" PRIu64 " bytes, by this path",
                        sums->peak_stack_bytes);
    table rows = {0};
    table_add_row(&rows, "function", "bytes so far", NULL);
    for (size_t i = 0; i < parts.count; i++) {
        if (i < PATH_ENDS || i + PATH_ENDS >= parts.count)
            add_stretch(&rows, sums, steps, parts.items[i]);
        else if (i == PATH_ENDS)
            table_add_row(&rows, "(--json has the whole path)", "...", NULL);
        steps += parts.items[i].length * parts.items[i].repeats;
    }
    table_write(&rows, out);
    free(parts.items);
}

static void write_recursive(writer *out, const char *kind, function_list list)
{
    char storage[256];
    writer names = writer_to_memory(storage, sizeof storage);
    for (size_t i = 0; i < list.count && i < LISTED_NAMES; i++)
        write_format(&names, "%s%s", i ? ", " : "", list.items[i]->function->label);
    if (list.count > LISTED_NAMES)
        write_format(&names, " and %zu more", list.count - LISTED_NAMES);
    if (list.count)
        write_paragraph(out, "%s recursion: %s", kind,
                        (const char *)allocated(writer_text(&names)));
    writer_deinit(&names);
}

static void write_recursion(writer *out, const profile *sums)
{
    function_list *lists = recursive_functions(sums, BY_RECURSION);
    if (lists[0].count || sums->cycle_count)
        write_char(out, '\n');
    for (uint32_t i = 0; i <= sums->cycle_count; i++) {
        write_recursive(out, i ? "Mutual" : "Direct", lists[i]);
        free(lists[i].items);
    }
    free(lists);
}

static void write_caveats(writer *out, const profile *sums)
{
    write_char(out, '\n');
    uint64_t overhead = profile_overhead(sums);
    if (sums->run->is_timed)
        write_paragraph(out,
                        "Recording added about %.0f ns to each call, and in all about %s: "
                        "%.0f%% of the time shown%s.",
                        sums->run->hook_ns, duration_text(overhead).text,
                        100 * (double)overhead / (double)(sums->total ?: 1),
                        sums->used_threads > 1 ? ", which is summed over the threads" : "");
    write_paragraph(out, "Frame and stack sizes are the instrumented build's, in bytes; without "
                         "-finstrument-functions they are often smaller.");
}

void write_report(writer *out, const profile *sums, function_order order, uint64_t top)
{
    write_summary(out, sums);
    write_functions(out, sums, order, top);
    write_peak(out, sums);
    write_recursion(out, sums);
    write_caveats(out, sums);
}
