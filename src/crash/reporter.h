/* Gathers and writes the report on this process. Signal-safe. */
#pragma once

#include <cairn/crash.h>

#include <signal.h>

/* For the thread whose turn it is. Leaves the others stopped after a crash, but not after a dump.
 */
void report_signal(const cairn_crash_options *options, const siginfo_t *info, const void *ucontext,
                   bool is_crash);
