#include "inspect/run/relay.h"

#include "inspect/ptrace/procfs.h"
#include "inspect/ptrace/start.h"
#include "io/clock.h"
#include "launch/stand_in.h"

#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

/* Copies of one signal reach cairn's processes and the program within this time. */
static const double TWIN_SECONDS = 2;

/* Each signal stops it for the tracer, which then drops the signal. */
static _Noreturn void be_witness(pid_t tracer)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    closefrom(STDIN_FILENO);
    sigset_t none;
    sigemptyset(&none);
    while (getppid() == tracer)
        sigsuspend(&none);
    _exit(0);
}

void relay_init(signal_relay *relay)
{
    pid_t tracer = getpid(), witness = fork();
    if (witness == 0)
        be_witness(tracer);
    relay->witness = witness > 0 ? witness : 0;
    if (relay->witness && ptrace(PTRACE_SEIZE, witness, NULL, NULL) != 0)
        relay_deinit(relay);
}

void relay_deinit(signal_relay *relay)
{
    if (relay->witness)
        discard_tracee(relay->witness);
    relay->witness = 0;
}

static bool has_sender(const siginfo_t *info)
{
    return info->si_code == SI_USER || info->si_code == SI_QUEUE;
}

static unsigned count_twins(const signal_sighting *sighting, const siginfo_t *info)
{
    bool is_same =
        sighting->sender == info->si_pid && seconds_now() - sighting->time < TWIN_SECONDS;
    return is_same ? sighting->count : 0;
}

/* Only real-time signals queue; the others may merge on their way through the stand-in. */
static void note(signal_sighting *sighting, const siginfo_t *info)
{
    unsigned earlier = info->si_signo >= SIGRTMIN ? count_twins(sighting, info) : 0;
    if (has_sender(info))
        *sighting = (signal_sighting){info->si_pid, earlier + 1, seconds_now()};
}

static bool take_twin(signal_sighting *sighting, const siginfo_t *info)
{
    bool is_twin = count_twins(sighting, info) > 0;
    sighting->count -= is_twin;
    return is_twin;
}

bool take_witness_stop(signal_relay *relay, const tracee_stop *stop)
{
    if (stop->id != relay->witness)
        return false;
    siginfo_t info;
    if (stop->kind == TRACEE_SIGNALLED && ptrace(PTRACE_GETSIGINFO, stop->id, NULL, &info) == 0)
        note(&relay->signals[info.si_signo].at_witness, &info);
    if (stop->kind == TRACEE_ENDED)
        relay->witness = 0;
    else
        ptrace(PTRACE_CONT, stop->id, NULL, NULL);
    return true;
}

void note_delivery(signal_relay *relay, int id, siginfo_t *info)
{
    struct relayed_signal *known = &relay->signals[info->si_signo];
    if (!has_sender(info))
        return;
    if (info->si_pid == getpid() && known->passed.si_signo) {
        known->passed.si_value = info->si_value;
        *info = known->passed;
        ptrace(PTRACE_SETSIGINFO, id, NULL, info);
    } else if (tgkill(relay->program, id, 0) == 0) {
        note(&known->at_program, info);
    }
}

void note_own_signal(signal_relay *relay, const siginfo_t *info)
{
    note(&relay->signals[info->si_signo].at_tracer, info);
}

bool has_signal_waiting(int pid, int signal)
{
    task_status status;
    return read_task_status(pid, &status) && has_signal(status.pending, signal);
}

/* The kernel signals a group's newest members first, so the witness had it before the stand-in. */
static bool has_reached_witness(signal_relay *relay, const siginfo_t *info)
{
    signal_sighting *sighting = &relay->signals[info->si_signo].at_witness;
    while (relay->witness && !count_twins(sighting, info)) {
        bool will_stop = has_signal_waiting(relay->witness, info->si_signo);
        tracee_stop stop;
        if (!next_stop(relay->witness, will_stop ? 0 : WNOHANG, &stop))
            break;
        take_witness_stop(relay, &stop);
    }
    return take_twin(sighting, info);
}

/* The tracer has left the group, so this one was sent to processes one by one, as pkill does. */
static bool has_reached_tracer(signal_relay *relay, const siginfo_t *info)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, info->si_signo);
    siginfo_t own;
    if (info->si_signo != RELAY_SIGNAL && sigtimedwait(&one, &own, &(struct timespec){0}) > 0)
        note_own_signal(relay, &own);
    return take_twin(&relay->signals[info->si_signo].at_tracer, info);
}

void pass_signal(signal_relay *relay, const siginfo_t *info, bool was_waiting)
{
    struct relayed_signal *known = &relay->signals[info->si_signo];
    bool was_witnessed = has_reached_witness(relay, info);
    bool program_has_it = has_reached_tracer(relay, info)
                              ? take_twin(&known->at_program, info) || was_waiting
                              : was_witnessed && getpgid(relay->program) == getpgid(getppid());
    /* A SIGCONT wipes out a stop signal that the witness has waiting, which we then pass on late.
     */
    bool must_undo_stop = info->si_signo == SIGCONT && relay->has_passed_stop;
    if ((program_has_it && !must_undo_stop) || info->si_pid == relay->program)
        return;
    if (info->si_signo == SIGCONT || is_stop_signal(info->si_signo))
        relay->has_passed_stop = info->si_signo != SIGCONT;
    known->passed = *info;
    if (known->passed.si_code == SI_QUEUE)
        sigqueue(relay->program, info->si_signo, info->si_value);
    else
        kill(relay->program, info->si_signo);
}
