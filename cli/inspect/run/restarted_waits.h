/* Waits that only tracing interrupted. The kernel repeats one with its whole timeout, so a stream
 * of ignored signals, such as SIGCHLD, would keep it from ever timing out. */
#pragma once

#include "inspect/ptrace/tracee.h"
#include "io/memory.h"

typedef struct restarted_wait {
    int id;
    double deadline;
} restarted_wait;

typedef LIST_OF(restarted_wait) restarted_waits;

/* pass_on, but it follows a repeated epoll_wait, and ends it at the first interruption after its
 * timeout. The thread must be traced with PTRACE_O_TRACESYSGOOD. */
void pass_on_and_follow(restarted_waits *waits, const tracee_stop *stop);
