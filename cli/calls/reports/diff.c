#include "calls/reports/diff.h"

#include "calls/reports/report.h"
#include "calls/reports/table.h"
#include "calls/sums/matching.h"
#include "format/escape.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct function_pair {
    const function_profile *sides[2]; /* NULL where it did not run */
    const recorded_function *function;
    uint64_t call_change, time_change;
} function_pair;

typedef struct comparison {
    const profile *sides[2];
    bool is_timed;
    LIST_OF(function_pair) pairs;
    size_t listed;
} comparison;

static const function_profile absent;

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static void add_pair(comparison *both, const function_profile *a, const function_profile *b)
{
    const function_profile *old = a ? a : &absent, *new = b ? b : &absent;
    /* Only one of the runs may have had to tell it from others of its name. */
    bool is_old_clearer = !b || (a && strlen(a->function->label) > strlen(b->function->label));
    LIST_ADD(both->pairs, (function_pair){{a, b},
                                          (is_old_clearer ? old : new)->function,
                                          distance(old->calls, new->calls),
                                          both->is_timed ? distance(old->self, new->self) : 0});
}

static int most_changed_first(const void *first, const void *second)
{
    const function_pair *a = first, *b = second;
    if (a->time_change != b->time_change)
        return a->time_change > b->time_change ? -1 : 1;
    if (a->call_change != b->call_change)
        return a->call_change > b->call_change ? -1 : 1;
    return strcmp(a->function->label, b->function->label);
}

static comparison compare(const profile *before, const profile *after, uint64_t top)
{
    comparison both = {{before, after}, before->run->is_timed && after->run->is_timed, {0}, 0};
    match_list matches = match_functions(before, after);
    for (size_t i = 0; i < matches.count; i++)
        add_pair(&both, matches.items[i].sides[0], matches.items[i].sides[1]);
    free(matches.items);
    LIST_SORT(both.pairs, most_changed_first);
    both.listed = top && top < both.pairs.count ? top : both.pairs.count;
    return both;
}

static short_text change_text(uint64_t before, uint64_t after)
{
    short_text result = {"same"};
    if (before == after)
        return result;
    if (!before || !after)
        return before ? (short_text){"gone"} : (short_text){"new"};
    double ratio = (double)after / (double)before, factor = ratio < 1 ? 1 / ratio : ratio;
    double percent = 100 * (ratio - 1);
    if (factor < 2)
        (void)snprintf(result.text, sizeof result.text, "%+.*f%%", factor < 1.1, percent);
    else
        (void)snprintf(result.text, sizeof result.text, "%.*fx %s", factor < 10, factor,
                       ratio < 1 ? "less" : "more");
    return result;
}

static void add_total(table *rows, const char *name, uint64_t before, uint64_t after,
                      short_text (*text)(uint64_t))
{
    table_add_row(rows, name, text(before).text, text(after).text, change_text(before, after).text,
                  NULL);
}

static void write_totals(writer *out, const comparison *both)
{
    const profile *a = both->sides[0], *b = both->sides[1];
    table rows = {0};
    table_add_row(&rows, "of the run's", "A", "B", "change", NULL);
    add_total(&rows, "calls", a->calls, b->calls, number_text);
    if (both->is_timed)
        add_total(&rows, "time", a->elapsed, b->elapsed, duration_text);
    add_total(&rows, "peak stack bytes", a->peak_stack_bytes, b->peak_stack_bytes, number_text);
    add_total(&rows, "depth", a->max_depth, b->max_depth, number_text);
    table_write(&rows, out);
}

static short_text frame_change_text(const function_pair *pair)
{
    const function_profile *a = pair->sides[0], *b = pair->sides[1];
    short_text result = frame_text(b ? b : a);
    if (a && b && a->frame_bytes != b->frame_bytes)
        (void)snprintf(result.text, sizeof result.text, "%.12s>%.12s", frame_text(a).text,
                       frame_text(b).text);
    return result;
}

static void write_functions(writer *out, const comparison *both)
{
    bool is_timed = both->is_timed;
    table rows = {0};
    table_add_row(&rows, "function", "calls A", "calls B", "change", is_timed ? "self A" : "",
                  is_timed ? "self B" : "", is_timed ? "change" : "", "frame", NULL);
    for (const function_pair *pair = both->pairs.items; pair < both->pairs.items + both->listed;
         pair++) {
        const function_profile *a = pair->sides[0] ?: &absent, *b = pair->sides[1] ?: &absent;
        short_text times[3] = {0};
        if (is_timed) {
            times[0] = a == &absent ? (short_text){"-"} : duration_text(a->self);
            times[1] = b == &absent ? (short_text){"-"} : duration_text(b->self);
            times[2] = change_text(a->self, b->self);
        }
        table_add_row(&rows, pair->function->label, number_text(a->calls).text,
                      number_text(b->calls).text, change_text(a->calls, b->calls).text,
                      times[0].text, times[1].text, times[2].text, frame_change_text(pair).text,
                      NULL);
    }
    table_write(&rows, out);
    if (both->listed < both->pairs.count)
        write_paragraph(out, "... and %zu more", both->pairs.count - both->listed);
}

void write_diff(writer *out, const profile *before, const profile *after, uint64_t top)
{
    comparison both = compare(before, after, top);
    for (int side = 0; side < 2; side++) {
        const recording *run = both.sides[side]->run;
        write_paragraph(out, "%c: %s, of %s%s%s%s%s", 'A' + side, run->path, run->command,
                        run->filters ? ", with " : "", run->filters ?: "",
                        run->is_timed ? "" : ", with no time",
                        recording_end_text(run) ? ", which stops early" : "");
    }
    write_char(out, '\n');
    write_totals(out, &both);
    write_char(out, '\n');
    write_functions(out, &both);
    free(both.pairs.items);
}

void write_diff_json(writer *out, const profile *before, const profile *after, uint64_t top)
{
    static const char *const keys[] = {", \"before\": ", ", \"after\": "};
    comparison both = compare(before, after, top);
    write_string(out, "{\"version\": 1");
    for (int side = 0; side < 2; side++) {
        write_format(out, "%s{\"path\": ", keys[side]);
        write_json_string(out, both.sides[side]->run->path);
        write_run_members(out, both.sides[side]);
        write_char(out, '}');
    }
    write_string(out, ", \"functions\": [");
    for (size_t i = 0; i < both.listed; i++) {
        const function_pair *pair = &both.pairs.items[i];
        write_string(out, i ? ", {\"name\": " : "{\"name\": ");
        write_json_string(out, pair->function->name);
        for (int side = 0; side < 2; side++) {
            if (pair->sides[side]) {
                write_string(out, keys[side]);
                write_function_json(out, both.sides[side], pair->sides[side]);
            }
        }
        write_char(out, '}');
    }
    write_string(out, "]}\n");
    free(both.pairs.items);
}
