/* A recording, summed up: by function, by caller and callee, and where its stack was deepest. */
#pragma once

#include "calls/model/recording.h"

typedef struct function_profile {
    const recorded_function *function;
    uint64_t calls;
    uint64_t total; /* with its callees; a recursive call counts once */
    uint64_t self;
    uint32_t frame_bytes;   /* the largest of its own frames; 0 if it had none */
    bool is_unmeasured;     /* it had a frame, of unknown size */
    uint32_t max_recursion; /* the most calls of it that were on one stack; 0 if it never ran */
    uint32_t cycle;         /* shared by functions that are mutually recursive; else 0 */
    bool calls_itself;
    bool is_outermost; /* it was called with no recorded caller */
    /* While summing: */
    uint32_t active;
    uint32_t last_caller, last_edge; /* that edge's index + 1 */
} function_profile;

typedef struct call_edge {
    uint32_t caller, callee;
    uint64_t calls;    /* 0 if the callee was only resumed here */
    uint64_t total;    /* the callee's total time, as far as it came through this edge */
    bool is_recursive; /* the callee was already under way */
} call_edge;

typedef struct path_step {
    uint32_t function;
    uint64_t stack_bytes;
} path_step;

typedef struct profile {
    recording *run;
    function_profile *functions; /* as in `run` */
    LIST_OF(call_edge) edges;    /* in the order of their first calls */
    uint64_t calls;
    size_t used_functions, used_threads;
    uint64_t total;   /* of the outermost calls on all threads */
    uint64_t elapsed; /* from the first call to the end of the last */
    uint32_t max_depth;
    uint32_t cycle_count;

    uint64_t peak_stack_bytes;
    const recorded_thread *peak_thread;
    LIST_OF(path_step) peak_path; /* outermost first */
} profile;

/* Reads every call. A recording with none ends the command with a message. */
void profile_init(profile *sums, recording *run);
void profile_deinit(profile *sums);

/* About how much of `total` the recording added. */
uint64_t profile_overhead(const profile *sums);

/* Sets `cycle` and `cycle_count`. */
void find_cycles(profile *sums);

typedef enum function_order {
    BY_TOTAL,
    BY_SELF,
    BY_CALLS,
    BY_FRAME,
    BY_RECURSION,
    BY_NAME,
    BY_INDEX
} function_order;

#define FUNCTION_ORDERS "total|self|calls|frame|recursion|name"

/* The `used_functions` that ran, largest first. Release it with free(). */
const function_profile **sorted_functions(const profile *sums, function_order order);

typedef LIST_OF(const function_profile *) function_list;

/* The functions that call themselves, and then those of each cycle: `cycle_count` + 1 lists.
 * Release the items of each, and the array, with free(). */
function_list *recursive_functions(const profile *sums, function_order order);
