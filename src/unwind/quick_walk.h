/* The inner loop of a capture: frames whose cached rules need only three registers. */
#pragma once

#include "unwind/quick_step.h"

typedef struct capture {
    void **addresses;
    size_t capacity;
    size_t count;
    walk_end end;  /* WALK_FULL if more frames may follow */
    bool is_mixed; /* not all are return addresses into modules that stay loaded */
} capture;

/* Adds frames from `at` on. Returns true if that ended the walk; else leaves `at` on the first
 * frame that it did not add. */
bool quick_walk(capture *stack, call_site *at);
