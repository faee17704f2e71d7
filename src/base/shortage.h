/* Running out of memory or descriptors, which may pass. A result that was made meanwhile may lack
 * anything, so nothing keeps it: compare the count before and after. Signal-safe. */
#pragma once

#include <stdbool.h>

/* This thread's so far. */
extern _Thread_local unsigned shortage_count;

static inline bool ran_short_since(unsigned count)
{
    return shortage_count != count;
}

/* Counts a failure if its errno means a shortage. */
void note_failure(int error);

/* For a program that would rather end than go on with less. NULL for none. */
typedef void shortage_handler(int error);
void set_shortage_handler(shortage_handler *handler);
