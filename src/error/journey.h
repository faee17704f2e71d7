/* The way that an error has come. Each throw or pass adds a leg: the stack at that point, and how
 * much of it the error went through. These change errno, except journey_trace. */
#pragma once

#include "unwind/capture.h"

#include <cairn/trace.h>

/* All zero is the journey of an error with no trace of ours, which stays so. */
typedef struct journey {
    struct leg *first, *last;
    const struct leg *borrowed; /* this leg and those before it are the original's */
    atomic_size_t reach;        /* frames of the last leg's stack; 0 for its first line alone */
    bool is_cut;                /* there was no memory for a leg */
    _Atomic(struct view *) views;
} journey;

void journey_begin(journey *way, const call_site *site);
/* `original` must outlive the copy. */
void journey_init_copy(journey *copy, const journey *original);
void journey_deinit(journey *way);

/* Only for a journey that no other thread sees. */
void journey_add_leg(journey *way, const call_site *site, bool is_thrown);

/* Notes that the error was thrown on, by this many frames; SIZE_MAX if that is unknown. */
void journey_advance(journey *way, size_t steps);

typedef enum journey_part {
    JOURNEY_SO_FAR,
    JOURNEY_FIRST_STACK,
    JOURNEY_LAST_STACK, /* NULL if it is the first */
} journey_part;

/* Lasts as long as the journey. NULL if there is none, or when memory is exhausted. */
cairn_trace *journey_trace(journey *way, journey_part part);
