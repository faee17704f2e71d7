#include "inspect/ptrace/seize.h"

#include "inspect/ptrace/procfs.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REAPER_MICROSECONDS = 50000, MOST_ATTEMPTS = 8 };

/* Seizing waits for an exec that is under way, and that waits for us to take the ends of the
 * threads that we have seized. A timer breaks this cycle. */
static struct {
    const thread_list *volatile threads; /* set only while seizing */
    int pid;
    struct sigaction old_action;
    sigset_t old_mask;
} reaper;

static void reap_ended_threads(int signal)
{
    (void)signal;
    int saved_errno = errno;
    const thread_list *threads = reaper.threads;
    for (size_t i = 0; threads && i < threads->count; i++) {
        int id = threads->items[i].id;
        siginfo_t info = {0};
        if (id != reaper.pid &&
            waitid(P_PID, (id_t)id, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
            info.si_pid && info.si_code != CLD_TRAPPED)
            waitpid(id, NULL, WNOHANG | __WALL);
    }
    errno = saved_errno;
}

void begin_seizing(int pid)
{
    reaper.pid = pid;
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    struct sigaction action = {.sa_handler = reap_ended_threads, .sa_flags = SA_RESTART};
    sigaction(SIGALRM, &action, &reaper.old_action);
    sigprocmask(SIG_UNBLOCK, &alarm, &reaper.old_mask);
    ualarm(REAPER_MICROSECONDS, REAPER_MICROSECONDS);
}

void end_seizing(void)
{
    ualarm(0, 0);
    sigprocmask(SIG_SETMASK, &reaper.old_mask, NULL);
    sigaction(SIGALRM, &reaper.old_action, NULL);
}

static bool has_ended(int id)
{
    task_status status;
    return !read_task_status(id, &status) || task_has_ended(&status);
}

/* Seizing fails too for a thread that we trace already, and for a first thread whose ID passes to
 * another one in an exec. */
int seize_and_interrupt(int id, const thread_list *seized)
{
    int error = 0;
    for (int attempts = 0; attempts < MOST_ATTEMPTS; attempts++) {
        reaper.threads = seized;
        error = ptrace(PTRACE_SEIZE, id, NULL, NULL) == 0 ? ESRCH : errno;
        reaper.threads = NULL;
        if (ptrace(PTRACE_INTERRUPT, id, NULL, NULL) == 0)
            return 0;
        if (has_ended(id))
            return ESRCH;
    }
    return error;
}
