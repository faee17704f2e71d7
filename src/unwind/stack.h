/* What a walk yields: one thread's code addresses, innermost first, and why they end. */
#pragma once

#include "space/space.h"

typedef struct frame_address {
    uint64_t value;
    bool is_exact;        /* the next instruction to run, as opposed to a return address */
    bool is_signal_frame; /* where a signal handler returns to; exact, as no call precedes it */
} frame_address;

/* A return address points after the call, which may already be the next line or function. */
static inline uint64_t lookup_address(frame_address address)
{
    return address.is_exact ? address.value : address.value - 1;
}

/* An address with the module that held it at the time; NULL if none did. */
typedef struct located_address {
    frame_address address;
    module *module;
} located_address;

typedef enum walk_end {
    WALK_COMPLETE,
    WALK_FULL,
    WALK_NO_TABLES,
    WALK_BAD_TABLES,
    WALK_UNREADABLE_STACK,
    WALK_BAD_RETURN_ADDRESS,
    WALK_NO_PROGRESS,
    WALK_OUT_OF_MEMORY,
    WALK_UNKNOWN_REGISTER,
    WALK_MISSING_FILE,
    WALK_MISSING_STACK,
} walk_end;

/* In plain words, about the last frame. */
const char *walk_end_text(walk_end end);
