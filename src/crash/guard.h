/* Runs the reporter on a stack of its own, in steps that may fault or hang. For the one thread
 * whose turn it is to report. Signal-safe, but for guard_init. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Sets memory aside, once. False if there is none. */
bool guard_init(void);

/* Calls `job`, whose steps share one deadline. Uses little of the caller's stack. */
void guard_run(void (*job)(void), unsigned timeout_ms);

/* False if the step faulted or ran out of time. One that starts late still gets a moment. */
bool guard_step(void (*step)(void *context), void *context);

/* Negative before the deadline. */
int64_t guard_overtime_ms(void);

/* For signal handlers: leaves the step that is running. Returns if none is. */
void guard_abandon_step(void);
