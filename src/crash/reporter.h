/* Writes the report on this process, one step after the other. Signal-safe. */
#pragma once

#include <cairn/crash.h>

#include <signal.h>

/* Copies the options and their format. Not for two threads at once. */
void reporter_set_options(const cairn_crash_options *chosen);

/* For the thread whose turn it is. Leaves the others stopped after a crash, but not after a dump.
 */
void report_signal(const siginfo_t *info, const void *ucontext, bool is_crash);
