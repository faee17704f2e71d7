/* A stretch of the call tree in order of entry, in which calls that repeat are folded as they end.
 * Two calls are repeats if they are of the same function and have the same tree below them. */
#pragma once

#include "calls/model/recording.h"

enum { LONGEST_LOOP = 8, MAX_OUTLINE_SIZE = (1 << 28) - 1 };

typedef struct outline_node {
    uint64_t value;     /* a call's time, summed over its repeats; or how often a loop ran */
    uint32_t function;  /* NO_FUNCTION for a loop, whose body is the nodes below it */
    uint32_t size : 28; /* of the nodes below it; 0 while it is under way */
    uint32_t end : 2;   /* call_end */
    uint32_t is_resumed : 1;
    uint32_t is_open : 1;
} outline_node;

/* A call or loop that has ended, whose parent has not. */
typedef struct outline_entry {
    uint64_t shape;
    uint64_t body_shape; /* of a loop */
    uint32_t start;
    uint32_t body_length; /* 0 for a call */
} outline_entry;

/* All zero is an empty one. */
typedef struct call_outline {
    LIST_OF(outline_node) nodes;
    LIST_OF(outline_entry) entries;
} call_outline;

/* Adds a call that is under way, and returns its index. */
static inline uint32_t outline_open(call_outline *tree, const call *frame)
{
    LIST_ADD(tree->nodes, (outline_node){.function = frame->function,
                                         .is_resumed = frame->is_resumed,
                                         .is_open = true});
    return (uint32_t)tree->nodes.count - 1;
}

/* Ends the call at `index`. Unless `folds` is false, it is folded into its siblings: those from the
 * node at `first_sibling` on. */
void outline_close(call_outline *tree, uint32_t index, const call *frame, uint32_t first_sibling,
                   bool folds);
