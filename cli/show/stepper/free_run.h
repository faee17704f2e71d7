/* A long way to the function of `--from`: the program runs at full speed, and the unwinder finds
 * its frames afterwards. */
#pragma once

#include "show/stepper/session.h"

/* Forgets all frames and blocks, and leaves only the breakpoint of that function. */
void start_free_run(session *now);

/* The program is at that breakpoint. Returns whether library code made the call. */
bool end_free_run(session *now);
