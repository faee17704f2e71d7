#include "inspect/relay.h"

#include "inspect/procfs.h"
#include "io/clock.h"
#include "launch/stand_in.h"

#include <sys/ptrace.h>
#include <unistd.h>

/* A twin that takes longer than this to pass the stand-in was none. */
static const double TWIN_SECONDS = 2;

bool begin_passing(signal_relay *relay, int signal)
{
    task_status status;
    relay->is_passing = signal >= SIGRTMIN || !read_task_status(relay->program, &status) ||
                        !has_signal(status.pending, signal);
    return relay->is_passing;
}

/* The places are looked at in the order in which a signal moves through them. */
static bool may_be_on_its_way(const signal_relay *relay, int signal)
{
    task_status stand_in;
    sigset_t ours;
    return relay->is_passing ||
           (read_task_status(getppid(), &stand_in) &&
            (has_signal(stand_in.pending, signal) || stand_in.state == 'R')) ||
           (sigpending(&ours) == 0 && sigismember(&ours, RELAY_SIGNAL));
}

void pass_signal(signal_relay *relay, const siginfo_t *info)
{
    struct relayed_signal *known = &relay->signals[info->si_signo];
    bool is_twin = known->twin_time > 0 && known->twin_sender == info->si_pid &&
                   seconds_now() - known->twin_time < TWIN_SECONDS;
    known->twin_time = 0;
    relay->is_passing = false;
    if (is_twin || info->si_pid == relay->program)
        return;
    known->passed = *info;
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
    } else if (tgkill(relay->program, id, 0) == 0 && may_be_on_its_way(relay, info->si_signo)) {
        known->twin_sender = info->si_pid;
        known->twin_time = seconds_now();
    }
}
