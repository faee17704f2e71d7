#include "calls/sums/paths.h"

#include "calls/model/pair_map.h"

typedef struct path_finder {
    call_paths paths;
    pair_map callees;
    uint32_t max_depth;
} path_finder;

static void enter(void *context, call *frame)
{
    path_finder *finder = context;
    uint32_t caller = (uint32_t)frame[-1].note;
    if (frame->depth > finder->max_depth) {
        finder->paths.is_cut = true;
        frame->note = caller;
        return;
    }
    frame->note = pair_map_get(&finder->callees, caller, frame->function);
    if (!frame->note) {
        frame->note = finder->paths.all.count;
        LIST_ADD(finder->paths.all, (call_path){.caller = caller, .function = frame->function});
        pair_map_put(&finder->callees, caller, frame->function, (uint32_t)frame->note);
    }
    finder->paths.all.items[frame->note].calls += !frame->is_resumed;
}

static void leave(void *context, call *frame)
{
    path_finder *finder = context;
    finder->paths.all.items[frame->note].self += self_time(frame);
}

call_paths find_call_paths(recording *run, uint32_t max_depth)
{
    path_finder finder = {.max_depth = max_depth};
    LIST_ADD(finder.paths.all, (call_path){0});
    for (size_t i = 0; i < run->threads.count; i++)
        replay_thread(run, &run->threads.items[i], (call_visitor){enter, leave, NULL}, &finder);
    pair_map_deinit(&finder.callees);
    return finder.paths;
}
