#include "logs/claims.h"

#include "base/sort.h"

#include <stdlib.h>

static bool is_in_module(const log_line *line, const log_line *home)
{
    span path = home->facts.module, name = line->facts.module;
    if (line->facts.kind != LINE_RAW || line->claim == CLAIMED || name.size > path.size)
        return false;
    if (!name.size) /* left out in the jcl style, which has addresses instead */
        return true;
    const char *start = span_end(path) - name.size;
    return (start == path.text || start[-1] == '/') && span_equal((span){start, name.size}, name);
}

/* The number that the frame's line and its place in the list have in common. */
static uint64_t frame_key(const log_line *line, const log_line *home)
{
    const line_facts *frame = &line->facts;
    return frame->style == CAIRN_STYLE_JCL ? frame->address - home->facts.address : frame->offset;
}

static uint64_t listed_key(listed_frame listed, cairn_style style)
{
    return listed.is_named && style != CAIRN_STYLE_JCL ? listed.function_offset : listed.offset;
}

static bool is_listed_as(const log_line *line, const log_line *home, listed_frame listed)
{
    return listed.is_named == (line->facts.function.size != 0) &&
           frame_key(line, home) == listed_key(listed, line->facts.style);
}

static void set_home(log_line *line, log_line *home, listed_frame listed)
{
    home->holders++;
    log_line_release(line->home);
    line->home = home;
    line->listed = listed;
}

/* Walks the trace and the list side by side. Named frames are not listed where the module has
 * source lines, and a jcl frame that does not name its module may be another's. */
static bool match_in_order(log_trace *trace, log_line *home, bool claims)
{
    bool lists_names = span_find(home->facts.listed, "+");
    span rest = home->facts.listed;
    listed_frame listed;
    bool has_next = take_listed_frame(&rest, &listed);
    if (!has_next)
        return false;
    for (size_t i = 0; i < trace->lines.count; i++) {
        log_line *line = trace->lines.items[i];
        if (!is_in_module(line, home) || (line->facts.function.size && !lists_names))
            continue;
        if (has_next && is_listed_as(line, home, listed)) {
            if (claims) {
                set_home(line, home, listed);
                line->claim = CLAIMED;
                trace->unclaimed--;
            }
            has_next = take_listed_frame(&rest, &listed);
        } else if (line->facts.module.size) {
            return false;
        }
    }
    return !has_next;
}

static void claim_loosely(log_line *line, log_line *home, listed_frame listed)
{
    if (line->claim == UNCLAIMED) {
        set_home(line, home, listed);
        line->claim = CLAIMED_LOOSELY;
    } else if (line->listed.offset != listed.offset ||
               !span_equal(line->home->facts.build_id, home->facts.build_id)) {
        line->claim = DISPUTED;
    }
}

typedef struct keyed_frame {
    uint64_t key;
    listed_frame listed;
} keyed_frame;

static void claim_each_listed(log_trace *trace, log_line *home)
{
    LIST_OF(keyed_frame) sorted = {0};
    span rest = home->facts.listed;
    for (listed_frame listed; take_listed_frame(&rest, &listed);)
        LIST_ADD(sorted, (keyed_frame){listed_key(listed, trace->style), listed});
    allocated(sort_by_key(sorted.items, sorted.count, sizeof(keyed_frame)) ? home : NULL);
    for (size_t i = 0; i < trace->lines.count; i++) {
        log_line *line = trace->lines.items[i];
        if (!is_in_module(line, home))
            continue;
        uint64_t key = frame_key(line, home);
        size_t at = count_up_to_key(sorted.items, sorted.count, sizeof(keyed_frame), key);
        for (; at && sorted.items[at - 1].key == key; at--)
            if (is_listed_as(line, home, sorted.items[at - 1].listed))
                claim_loosely(line, home, sorted.items[at - 1].listed);
    }
    free(sorted.items);
}

static bool may_own(const log_trace *trace, const log_line *home)
{
    return trace->kind == LINE_RAW && trace->unclaimed && trace_admits(trace, home->sender);
}

log_trace *claim_frames(open_traces *open, log_line *home)
{
    for (size_t i = open->count; i--;) {
        log_trace *trace = open->items[i];
        if (may_own(trace, home) && match_in_order(trace, home, false)) {
            match_in_order(trace, home, true);
            trace->has_ended = true;
            LIST_ADD(trace->lines, home);
            return trace;
        }
    }
    for (size_t i = 0; i < open->count; i++)
        if (may_own(open->items[i], home))
            claim_each_listed(open->items[i], home);
    return NULL;
}
