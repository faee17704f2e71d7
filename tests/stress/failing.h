/* Takes the place of the C library's allocators and of its ways to open a file, and makes them
 * fail. Link it, or preload it with FAIL_AT=N for the N-th call alone, or FAIL_AT=N+ for every call
 * from that on. FAIL_KIND is "memory" or "files". When preloaded, it overwrites the file `failed`
 * with the name of the module whose call failed last. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

typedef enum resource { MEMORY, FILES } resource;

typedef struct failure_plan {
    resource kind;
    long first; /* from 1; 0 for none */
    bool lasts;
    long larger_than; /* with MEMORY: smaller requests neither fail nor count */
} failure_plan;

/* Counts the calls from here on. Returns how many failed under the last plan. */
long plan_failures(failure_plan plan);

/* What is in use: blocks from malloc, and mappings. */
extern atomic_long live_blocks, live_mappings;
