#include "logs/rewrite/refold.h"

#include "io/message.h"
#include "logs/modules/modules.h"

#include <limits.h>
#include <stdlib.h>

enum { MAX_FRAMES = 8 * 1024 * 1024 };

static const logged_frame *innermost_first(const logged_frames *logged, const printer *to, size_t i)
{
    return &logged->items[to->format.order == CAIRN_OUTERMOST_FIRST ? logged->count - 1 - i : i];
}

/* Returns whether the frame has gained a line or a name. */
static bool add_shown(refolded *trace, const logged_frame *source)
{
    const cairn_frame *raw = &source->raw;
    frame_address where = {raw->offset, raw->exact || raw->signal_frame, raw->signal_frame};
    const frame_group *found =
        raw->module ? log_module_frames(log_module_of_build(raw->module, raw->build_id), where)
                    : NULL;
    if (!found || !(found->frames->line || (found->frames->function && !raw->function))) {
        /* What is not raw was folded as far as its writer wished, so it is like no other frame. */
        cairn_frame unique = {.line = (int)(trace->shown.count % INT_MAX) + 1};
        LIST_ADD(trace->shown,
                 (shown_frame){raw->module ? *raw : unique, source, .is_outermost = true});
        return false;
    }
    for (size_t i = 0; i < found->count; i++) {
        cairn_frame frame = found->frames[i];
        frame.address = raw->address;
        frame.module = raw->module;
        frame.build_id = raw->build_id;
        LIST_ADD(trace->shown, (shown_frame){frame, source, .group = found, .is_innermost = i == 0,
                                             .is_outermost = i + 1 == found->count});
    }
    return true;
}

/* Marks the frames of each cycle. The caller has checked that cycles are whole and apart. */
static void mark_cycles(refolded *trace, const printer *to)
{
    /* Against the order of printing, a cycle is named before its frames. */
    bool is_reversed = to->format.order == CAIRN_OUTERMOST_FIRST;
    const logged_frame *cycle = NULL;
    for (size_t i = 0; i < trace->shown.count; i++) {
        shown_frame *shown = &trace->shown.items[is_reversed ? i : trace->shown.count - 1 - i];
        if (shown->source->cycle_count)
            cycle = shown->source;
        if (cycle && (size_t)(cycle - shown->source) < cycle->cycle_count)
            shown->cycle = cycle;
    }
}

/* Writes out every round of every cycle, since new frames may fold in another way. */
static bool unfold(refolded *trace, printer *to)
{
    uint64_t added = 0;
    const frame_group *callee = NULL;
    for (size_t first = 0, end; first < trace->shown.count; first = end) {
        const logged_frame *cycle = trace->shown.items[first].cycle;
        for (end = first + 1; end < trace->shown.count && trace->shown.items[end].cycle == cycle;)
            end++;
        size_t times = cycle ? cycle->cycle_times : 1;
        if (times > (MAX_FRAMES - trace->frames.count) / (end - first))
            return false;
        /* Too long to fold again: leave out its middle, as a report does. */
        to->is_bounded |= cycle && end - first > MAX_CYCLE_LENGTH;
        for (size_t round = 0; round < times; round++) {
            for (size_t i = first; i < end; i++) {
                const shown_frame *shown = &trace->shown.items[i];
                size_t folded = cycle ? round * cycle->cycle_count : 0;
                bool is_shown = !shown->is_innermost || !first_frame_after(shown->group, callee);
                if (is_shown) {
                    LIST_ADD(trace->frames, &shown->frame);
                    LIST_ADD(trace->numbers, shown->source->number + folded + added);
                }
                added = added + is_shown - shown->is_outermost;
                callee = shown->group;
            }
        }
    }
    return true;
}

static void free_lists(refolded *trace)
{
    free(trace->shown.items);
    free(trace->frames.items);
    free(trace->numbers.items);
}

bool refolded_init(refolded *trace, const logged_frames *logged, const printer *to)
{
    *trace = (refolded){0};
    log_modules_trim();
    bool has_gained = false;
    for (size_t i = 0; i < logged->count; i++)
        has_gained |= add_shown(trace, innermost_first(logged, to, i));
    mark_cycles(trace, to);
    printer limits = *to;
    if (has_gained && unfold(trace, &limits)) {
        frame_list whole = {trace->frames.items, trace->frames.count, WALK_COMPLETE};
        outline_init(&trace->plan, &limits, whole,
                     to->format.style == CAIRN_STYLE_JSON ? LEAST_SAVED_IN_JSON
                                                          : LEAST_SAVED_IN_TEXT);
        return true;
    }
    if (has_gained)
        message_once("a trace of more than %d frames is left raw", MAX_FRAMES);
    free_lists(trace);
    return false;
}

void refolded_deinit(refolded *trace)
{
    outline_deinit(&trace->plan);
    free_lists(trace);
}
