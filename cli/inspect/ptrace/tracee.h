/* One thread under ptrace. Threads are always seized, never sent a SIGSTOP. */
#pragma once

#include "base/arena.h"
#include "inspect/thread.h"

#include <signal.h>

typedef enum stop_kind {
    TRACEE_ENDED,
    TRACEE_SIGNALLED,   /* `signal` is about to be delivered */
    TRACEE_JOB_STOPPED, /* by `signal`, as it would be without us */
    TRACEE_EXECUTED,    /* a new program, of which no instruction has run */
    TRACEE_SPAWNED,     /* a thread or process */
    TRACEE_PAUSED,      /* it is new, was continued, or was interrupted by us */
} stop_kind;

typedef struct tracee_stop {
    int id;
    stop_kind kind;
    int signal;
    int status; /* waitpid's */
} tracee_stop;

/* For a thread that is traced with PTRACE_O_TRACESYSGOOD. */
static inline bool is_system_call_stop(const tracee_stop *stop)
{
    return stop->kind == TRACEE_SIGNALLED && stop->signal == (SIGTRAP | 0x80);
}

/* Takes the next stop or end of thread `id`, or of any with -1. False if there is none, or with
 * WNOHANG none yet. */
bool next_stop(int id, int flags, tracee_stop *stop);

/* Lets the thread do what it would have done without us. */
void pass_on(const tracee_stop *stop);

/* The same, but if that repeats a call, the thread stops at its next one, and true is returned. */
bool pass_on_to_restart(const tracee_stop *stop);

bool is_stop_signal(int signal);

/* The thread must be stopped. What only variables need is read if there is `memory` for it. */
bool read_registers(stopped_thread *thread, arena *memory);

/* A few calls, such as epoll_wait, fail with EINTR at any stop, even one that only tracing caused.
 * This has the kernel repeat the call, unless a signal handler runs first. */
bool restart_interrupted_call(int id);

/* Or gives the call another result. Both return false if no call has just failed so. */
bool end_interrupted_call(int id, int64_t result);
