#include "inspect/run/restarted_waits.h"

#include "inspect/arch/arch.h"
#include "io/clock.h"

#include <errno.h>
#include <sys/ptrace.h>

static restarted_wait *wait_of(restarted_waits *waits, int id)
{
    for (size_t i = 0; i < waits->count; i++)
        if (waits->items[i].id == id)
            return &waits->items[i];
    return NULL;
}

/* Returns whether the wait goes on. */
static bool see_system_call(restarted_waits *waits, int id)
{
    struct __ptrace_syscall_info call = {0};
    ptrace(PTRACE_GET_SYSCALL_INFO, id, sizeof call, &call);
    const restarted_wait *known = wait_of(waits, id);
    if (call.op == PTRACE_SYSCALL_INFO_ENTRY) {
        int timeout_ms = is_epoll_wait(call.arch, call.entry.nr) ? (int)call.entry.args[3] : 0;
        if (timeout_ms > 0 && !known)
            LIST_ADD(*waits, (restarted_wait){id, seconds_now() + timeout_ms / 1e3});
        ptrace(timeout_ms > 0 ? PTRACE_SYSCALL : PTRACE_CONT, id, NULL, NULL);
        return timeout_ms > 0;
    }
    bool is_interrupted = known && call.op == PTRACE_SYSCALL_INFO_EXIT && call.exit.rval == -EINTR;
    bool is_overdue = is_interrupted && seconds_now() >= known->deadline;
    if (is_overdue)
        end_interrupted_call(id, 0);
    ptrace(PTRACE_CONT, id, NULL, NULL);
    return is_interrupted && !is_overdue;
}

void pass_on_and_follow(restarted_waits *waits, const tracee_stop *stop)
{
    bool goes_on =
        is_system_call_stop(stop) ? see_system_call(waits, stop->id) : pass_on_to_restart(stop);
    restarted_wait *ended = goes_on ? NULL : wait_of(waits, stop->id);
    if (ended)
        *ended = waits->items[--waits->count];
}
