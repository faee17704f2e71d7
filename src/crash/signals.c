#include "crash/signals.h"

#include "base/file.h"
#include "base/libc.h"
#include "base/startup.h"
#include "base/writer.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

typedef struct kernel_action {
    signal_handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
} kernel_action;

char private_signal_mark;
static bool is_under_qemu;
static _Atomic(signal_handler *) our_handler, libc_handler;

static void on_private_signal(int signal, siginfo_t *info, void *ucontext)
{
    bool is_ours = info->si_code != SI_TKILL && info->si_value.sival_ptr == &private_signal_mark;
    signal_handler *handler = is_ours ? our_handler : libc_handler;
    int saved_errno = errno;
    if (handler)
        handler(signal, info, ucontext);
    errno = saved_errno;
}

/* The C library sets its handler when it first needs it, which may be after our last claim. */
void private_signal_claim(signal_handler *handler, int like)
{
    kernel_action action = {0};
    our_handler = handler;
    syscall(SYS_rt_sigaction, PRIVATE_SIGNAL, NULL, &action, sizeof action.mask);
    if (action.handler == on_private_signal)
        return;
    libc_handler = action.flags & SA_SIGINFO ? action.handler : NULL;
    syscall(SYS_rt_sigaction, like, NULL, &action, sizeof action.mask);
    action.handler = on_private_signal;
    action.flags &= ~(unsigned long)(SA_RESETHAND | SA_NODEFER);
    action.flags |= SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    action.mask = UINT64_MAX;
    syscall(SYS_rt_sigaction, PRIVATE_SIGNAL, &action, NULL, sizeof action.mask);
}

int queue_signal(int thread, const siginfo_t *info)
{
    return syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, info->si_signo, info) ? errno : 0;
}

bool runs_under_valgrind(void)
{
    const char *preloaded = setting("LD_PRELOAD");
    return preloaded && strstr(preloaded, "/vgpreload_");
}

/* Which of the first 32 signals the kernel blocks for a thread; 0 if /proc does not tell. */
static uint32_t blocked_by_kernel(int thread)
{
    static const char key[] = "SigBlk:\t";
    char storage[64];
    writer path = writer_to_memory(storage, sizeof storage);
    write_format(&path, "/proc/%d/task/%d/status", getpid(), thread);
    buffer status = {0};
    const char *line =
        file_read(writer_text(&path), &status) == 0 ? strstr(status.data, key) : NULL;
    uint32_t blocked = 0;
    for (const char *digit = line ? line + strlen(key) : ""; *digit >= '0'; digit++)
        blocked = blocked << 4 | (uint32_t)(*digit < 'a' ? *digit - '0' : *digit - 'a' + 10);
    buffer_deinit(&status);
    return blocked;
}

/* qemu gives itself away by never letting the kernel block SIGSEGV. */
void note_qemu(void)
{
    uint64_t before = set_signal_mask(~(SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(PRIVATE_SIGNAL)));
    uint32_t blocked = blocked_by_kernel(gettid());
    is_under_qemu = blocked && !(blocked & SIGNAL_BIT(SIGSEGV));
    set_signal_mask(before);
}

/* It blocks all signals but the faults that qemu_thread_create leaves open. */
bool is_thread_of_qemu(int thread)
{
    const uint64_t telling = SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGHUP);
    if ((blocked_by_kernel(thread) & telling) != (SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGHUP)))
        return false;
    note_qemu();
    return is_under_qemu;
}

/* An emulator takes a queued fault for one of its own, and crashes. */
void raise_again(const siginfo_t *info)
{
    if (is_under_qemu || runs_under_valgrind() || queue_signal(gettid(), info) != 0)
        tgkill(getpid(), gettid(), info->si_signo);
}

bool thread_exists(int thread)
{
    return tgkill(getpid(), thread, 0) == 0;
}

uint64_t set_signal_mask(uint64_t blocked)
{
    uint64_t before = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, &before, sizeof blocked);
    return before;
}

int64_t monotonic_ms(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* The C library's sleeps are cancellation points. */
void sleep_ms(int milliseconds)
{
    long duration[2] = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    syscall(SYS_nanosleep, duration, NULL);
}
