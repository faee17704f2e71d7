/* The last words of a process that is about to end. Signal-safe. */
#pragma once

#include "base/bytes.h"

/* Writes to a descriptor that may be closed, full or broken: it raises no signal, and gives up once
 * nothing has been taken for two seconds. Returns 0 or an errno. */
int send_report(int fd, const char *text, size_t size);

/* abort(), for a thread that has written its own report: the crash handler adds none. */
_Noreturn void abort_after_report(void);
/* True once after each of those, on its thread. */
bool abort_was_reported(void);
