/* Where the reports of this process go, and what follows one. Signal-safe. */
#pragma once

#include "base/bytes.h"

/* Writes to a descriptor that may be closed, full or broken: it raises no signal, and gives up once
 * nothing has been taken for two seconds. Returns 0 or an errno. */
int send_report(int fd, const char *text, size_t size);

/* Appends one whole report to CAIRN_REPORT_FILE or its twin, if there is one, so that it mixes with
 * no other process's. A failure is explained on standard error. */
void report_file_append(const char *text, size_t size);

/* Whether standard error is that same file, so that writing to both would say everything twice. */
bool report_file_is_stderr(void);

/* Opens the file if it is not open, while the process still has its root and its privileges. */
void report_file_hold(void);

/* abort(), for a thread that has written its own report: the crash handler adds none. */
_Noreturn void abort_after_report(void);
/* True once after each of those, on its thread. */
bool abort_was_reported(void);
