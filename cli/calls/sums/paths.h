/* A recording summed up by path: each distinct chain of calls from an outermost one, on any thread.
 * Memory grows with the number of such paths. */
#pragma once

#include "calls/model/recording.h"

typedef struct call_path {
    uint32_t caller; /* the path that this one extends, which comes before it */
    uint32_t function;
    uint64_t calls, self;
} call_path;

typedef struct call_paths {
    LIST_OF(call_path) all; /* the first is the empty path. Release it with free(all.items) */
    bool is_cut;
} call_paths;

/* Calls deeper than `max_depth` count as their caller's own time, and set `is_cut`. */
call_paths find_call_paths(recording *run, uint32_t max_depth);
