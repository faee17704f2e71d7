/* A recording's calls in order, indented. */
#pragma once

#include "calls/model/recording.h"

typedef struct tree_settings {
    const char *thread;   /* see selection.h */
    const char *function; /* only the calls of these, and what they call */
    uint64_t max_depth;   /* 0 for any */
    bool is_unfolded;
} tree_settings;

/* To standard output. */
void print_tree(recording *run, const tree_settings *settings);
