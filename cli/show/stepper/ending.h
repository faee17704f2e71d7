/* How a run ended, in plain words. Each of these sets the history's ending. */
#pragma once

#include "show/stepper/session.h"

/* For any halt that ends a run. */
void describe_halt(session *now, halt why);
void describe_limit(session *now);

__attribute__((format(printf, 3, 4))) void set_ending(session *now, const char *kind,
                                                      const char *format, ...);

/* Such as "SIGSEGV". */
const char *signal_text(history *run, const char *prefix, int signal);
