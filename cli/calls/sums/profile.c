#include "calls/sums/profile.h"

#include "calls/model/pair_map.h"
#include "calls/model/replay.h"
#include "io/message.h"

#include <stdlib.h>

typedef struct summing {
    profile *sums;
    const recorded_thread *thread;
    pair_map edges;
    size_t peak_depth_shared; /* how much of the peak's path is still under way */
    uint64_t first_start, last_end;
} summing;

__attribute__((noinline)) static uint32_t add_edge(summing *state, uint32_t caller, uint32_t callee)
{
    LIST_ADD(state->sums->edges, (call_edge){.caller = caller, .callee = callee});
    pair_map_put(&state->edges, caller, callee, (uint32_t)state->sums->edges.count);
    return (uint32_t)state->sums->edges.count;
}

INLINE uint32_t edge_into(summing *state, const call *frame)
{
    uint32_t caller = frame[-1].function, callee = frame->function;
    function_profile *function = &state->sums->functions[callee];
    if (function->last_caller != caller || !function->last_edge) {
        function->last_caller = caller;
        function->last_edge =
            pair_map_get(&state->edges, caller, callee) ?: add_edge(state, caller, callee);
    }
    return function->last_edge - 1;
}

__attribute__((noinline)) static void note_peak(summing *state, const call *frame)
{
    profile *sums = state->sums;
    sums->peak_stack_bytes = frame->stack_bytes;
    sums->peak_thread = state->thread;
    sums->peak_path.count = state->peak_depth_shared;
    for (const call *step = frame - (frame->depth - 1 - sums->peak_path.count); step <= frame;
         step++)
        LIST_ADD(sums->peak_path, (path_step){step->function, step->stack_bytes});
    state->peak_depth_shared = frame->depth;
}

static void note_frame(function_profile *function, const call *frame)
{
    if (frame->flags == SITE_MEASURED)
        function->frame_bytes = frame->frame_bytes;
    else if (!(frame->flags & SITE_INLINED))
        function->is_unmeasured = true;
}

/* The edge is found here and counted on leaving, so that nothing waits for the search. */
INLINE void enter(void *context, call *frame)
{
    summing *state = context;
    profile *sums = state->sums;
    function_profile *function = &sums->functions[frame->function];
    if (frame->depth > 1)
        frame->note = edge_into(state, frame);
    if (frame->frame_bytes > function->frame_bytes)
        note_frame(function, frame);
    if (frame->depth > sums->max_depth)
        sums->max_depth = frame->depth;
    if (frame->stack_bytes > sums->peak_stack_bytes)
        note_peak(state, frame);
    if (++function->active > function->max_recursion)
        function->max_recursion = function->active;
}

static void leave_outermost(summing *state, const call *frame)
{
    state->sums->functions[frame->function].is_outermost = true;
    state->sums->total += frame->duration;
    if (frame->start < state->first_start)
        state->first_start = frame->start;
    if (frame->start + frame->duration > state->last_end)
        state->last_end = frame->start + frame->duration;
}

INLINE void leave(void *context, call *frame)
{
    summing *state = context;
    function_profile *function = &state->sums->functions[frame->function];
    bool is_recursive = --function->active != 0;
    uint64_t time = is_recursive ? 0 : frame->duration;
    function->calls += !frame->is_resumed;
    function->self += self_time(frame);
    function->total += time;
    if (state->peak_depth_shared == frame->depth)
        state->peak_depth_shared--;
    if (frame->depth == 1) {
        leave_outermost(state, frame);
        return;
    }
    call_edge *edge = &state->sums->edges.items[frame->note];
    edge->calls += !frame->is_resumed;
    edge->total += time;
    edge->is_recursive |= is_recursive;
}

void profile_init(profile *sums, recording *run)
{
    *sums = (profile){.run = run,
                      .functions = allocate(run->functions.count, sizeof(function_profile))};
    summing state = {.sums = sums, .first_start = UINT64_MAX};
    for (size_t i = 0; i < run->threads.count; i++) {
        uint64_t before = sums->total;
        state.thread = &run->threads.items[i];
        replay_thread_inline(run, state.thread, (call_visitor){enter, leave, NULL}, &state);
        sums->used_threads += sums->total > before;
    }
    pair_map_deinit(&state.edges);
    for (size_t i = 0; i < run->functions.count; i++) {
        sums->functions[i].function = &run->functions.items[i];
        sums->calls += sums->functions[i].calls;
        sums->used_functions += sums->functions[i].max_recursion != 0;
    }
    if (!sums->used_functions)
        fail("%s holds no calls%s%s", run->path, run->filters ? ": it was made with " : "",
             run->filters ?: "");
    sums->elapsed = state.last_end - state.first_start;
    find_cycles(sums);
}

void profile_deinit(profile *sums)
{
    free(sums->functions);
    free(sums->edges.items);
    free(sums->peak_path.items);
}

uint64_t profile_overhead(const profile *sums)
{
    double ns = (double)sums->calls * sums->run->hook_ns + (double)sums->run->paused_ns;
    return ns < (double)sums->total ? (uint64_t)ns : sums->total;
}

static uint64_t sort_key(const function_profile *function, function_order order)
{
    const uint64_t keys[] = {[BY_TOTAL] = function->total,
                             [BY_SELF] = function->self,
                             [BY_CALLS] = function->calls,
                             [BY_FRAME] = function->frame_bytes,
                             [BY_RECURSION] = function->max_recursion,
                             [BY_NAME] = 0,
                             [BY_INDEX] = ~(uint64_t)(uintptr_t)function};
    return keys[order];
}

static int compare_functions(const void *first, const void *second, void *order)
{
    const function_profile *a = *(const function_profile *const *)first;
    const function_profile *b = *(const function_profile *const *)second;
    uint64_t key_a = sort_key(a, *(function_order *)order);
    uint64_t key_b = sort_key(b, *(function_order *)order);
    if (key_a != key_b)
        return key_a > key_b ? -1 : 1;
    return strcmp(a->function->label, b->function->label);
}

const function_profile **sorted_functions(const profile *sums, function_order order)
{
    const function_profile **list = allocate(sums->used_functions, sizeof(function_profile *));
    size_t count = 0;
    for (size_t i = 0; i < sums->run->functions.count; i++)
        if (sums->functions[i].max_recursion)
            list[count++] = &sums->functions[i];
    qsort_r(list, count, sizeof(function_profile *), compare_functions, &order);
    return list;
}
