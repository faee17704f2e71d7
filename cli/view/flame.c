/* The flame graph: the heaviest paths of calls. */
#include "view/view.h"

#include "calls/sums/paths.h"

#include <stdlib.h>

enum { MAX_PATHS = 100000 };

static uint64_t *sum_totals(const call_paths *paths)
{
    uint64_t *totals = allocate(paths->all.count, sizeof *totals);
    for (size_t i = paths->all.count - 1; i > 0; i--) {
        totals[i] += paths->all.items[i].self;
        totals[paths->all.items[i].caller] += totals[i];
    }
    return totals;
}

/* The least total that lets few enough paths through. A path's callers pass if it does. */
static uint64_t least_total(const uint64_t *totals, size_t count)
{
    uint64_t low = 0, high = count <= MAX_PATHS ? 0 : totals[0] + 1;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        size_t passing = 0;
        for (size_t i = 1; i < count && passing <= MAX_PATHS; i++)
            passing += totals[i] >= middle;
        if (passing > MAX_PATHS)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void write_flame(writer *out, recording *run)
{
    /* Cut below MAX_PATHS: the paths of one deep recursion may all have the same total. */
    call_paths paths = find_call_paths(run, MAX_PATHS / 2);
    uint64_t *totals = sum_totals(&paths);
    uint64_t least = least_total(totals, paths.all.count);
    uint32_t *numbers = allocate(paths.all.count, sizeof *numbers), kept = 0;
    write_string(out, "{\"paths\":[");
    for (size_t i = 1; i < paths.all.count; i++) {
        const call_path *path = &paths.all.items[i];
        if (totals[i] < least)
            continue;
        write_format(out, "%s[%u,%u,%llu,%llu,%llu]", kept ? "," : "", numbers[path->caller],
                     path->function, (unsigned long long)path->calls, (unsigned long long)totals[i],
                     (unsigned long long)path->self);
        numbers[i] = ++kept;
    }
    write_format(out, "],\"total\":%llu,\"is_whole\":%s}", (unsigned long long)totals[0],
                 kept + 1 == paths.all.count && !paths.is_cut ? "true" : "false");
    free(numbers);
    free(totals);
    free(paths.all.items);
}
