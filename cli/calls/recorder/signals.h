/* The signals that would end the recorder. It outlasts them, to write what the program does on its
 * way out, and sees to it that the program gets each of them once. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Call it with signals blocked, before opening anything that a forked helper should not hold. */
void start_witness(void);

/* Unblocks all signals. From now on, each of these and the end of each child advances `*bell`. */
void catch_signals(_Atomic uint32_t *bell);

/* Passes on those that were sent to the recorder alone, and not to its whole process group. */
void relay_signals(pid_t program);

/* Dismisses the helper, and forgets the signals so far. */
void stop_relaying(void);

/* Whether one has come since then. */
bool was_signalled(void);
