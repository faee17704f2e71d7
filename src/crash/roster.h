/* The threads of this process: from /proc, and without it those that have made themselves known.
 * Signal-safe. */
#pragma once

#include "base/pages.h"

enum { THREAD_NAME_SIZE = 16 };

void roster_join(void);
void roster_leave(void);

/* Appends each thread's ID as a uint64_t, in no order, and some twice or after their end. False if
 * some may be missing. */
bool roster_list(buffer *ids);

/* For a thread that cannot be asked. Leaves `name` alone if it is unknown. False for a thread that
 * has ended but is still listed, as the main one is after pthread_exit. */
bool roster_look_up(int id, char name[THREAD_NAME_SIZE]);
