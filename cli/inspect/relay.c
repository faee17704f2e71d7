#include "inspect/relay.h"

#include "inspect/procfs.h"
#include "io/clock.h"

#include <sys/ptrace.h>
#include <unistd.h>

/* Two signals from one sender within this time are taken for one that was sent to the job. */
static const double TWIN_SECONDS = 1;

bool is_pending(const signal_relay *relay, int signal)
{
    task_status status;
    return signal < SIGRTMIN && read_task_status(relay->program, &status) &&
           has_signal(status.pending, signal);
}

void pass_signal(signal_relay *relay, const siginfo_t *info)
{
    struct relayed_signal *known = &relay->signals[info->si_signo];
    bool is_twin = known->direct_time && known->direct_sender == info->si_pid &&
                   seconds_now() - known->direct_time < TWIN_SECONDS;
    known->direct_time = 0;
    if (is_twin || info->si_pid == relay->program)
        return;
    known->passed = *info;
    known->passed.si_code = info->si_errno; /* where the stand-in put it */
    known->passed.si_errno = 0;
    if (known->passed.si_code == SI_QUEUE)
        sigqueue(relay->program, info->si_signo, info->si_value);
    else
        kill(relay->program, info->si_signo);
}

void note_delivery(signal_relay *relay, int id, siginfo_t *info)
{
    struct relayed_signal *known = &relay->signals[info->si_signo];
    if (info->si_code != SI_USER && info->si_code != SI_QUEUE)
        return;
    if (info->si_pid == getpid() && known->passed.si_signo) {
        known->passed.si_value = info->si_value;
        *info = known->passed;
        ptrace(PTRACE_SETSIGINFO, id, NULL, info);
    } else if (tgkill(relay->program, id, 0) == 0) {
        known->direct_sender = info->si_pid;
        known->direct_time = seconds_now();
    }
}
