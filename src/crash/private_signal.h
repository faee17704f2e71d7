/* The signal that glibc keeps for setuid and musl for pthread_cancel, which we share. A program
 * cannot block it, wait for it or use it, so it reaches every thread and takes nothing away.
 * Signal-safe. */
#pragma once

#include "crash/signals.h"

enum { PRIVATE_SIGNAL = 33 };

/* Makes `handler` get the private signals that carry private_signal_mark; libc still gets its own.
 * `like` is any signal whose handler was set with sigaction. */
void private_signal_claim(signal_handler *handler, int like);
extern char private_signal_mark;
