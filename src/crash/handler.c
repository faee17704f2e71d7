#include "crash/handler.h"

#include "base/libc.h"
#include "crash/arch/arch.h"
#include "crash/clock.h"
#include "crash/emulators.h"
#include "crash/guard.h"
#include "crash/reporter.h"
#include "crash/signal_stack.h"
#include "crash/signals.h"
#include "crash/threads.h"
#include "format/send.h"

#include <errno.h>
#include <stdatomic.h>
#include <ucontext.h>
#include <unistd.h>

/* How long the other threads stay stopped for an earlier handler that does not return. */
enum { EARLIER_HANDLER_MS = 1000, INIT_PID = 1 };

static int dump_signal;
static struct sigaction earlier_actions[SIGSYS + 1], before_dump_signal;
static atomic_bool is_crashing;

static _Thread_local feigned_mask feigned;

/* The last call of an earlier handler, which may since have left by longjmp. */
static _Thread_local struct {
    uintptr_t frame;
    int signal;
} handed_over;

static bool was_sent(const siginfo_t *info)
{
    return info->si_code <= 0;
}

static bool is_from_outside(const siginfo_t *info)
{
    return was_sent(info) && info->si_pid != getpid();
}

static bool is_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* Makes the signal pending again, and blocked in the interrupted code. */
static void put_off(const siginfo_t *info, ucontext_t *context)
{
    sigaddset(&context->uc_sigmask, info->si_signo);
    if (info->si_code == SI_TKILL)
        raise_again(info);
    else
        kill(getpid(), info->si_signo);
}

/* The signal arrives again as the handler returns, so that the core file has the registers and the
 * siginfo of the fault. No other signal may come first. */
static void die(const siginfo_t *info, ucontext_t *context)
{
    static const struct sigaction by_default = {.sa_handler = SIG_DFL};
    int signal = info->si_signo;
    /* A container's first process dies only of a fault that recurs. */
    if (getpid() == INIT_PID && (was_sent(info) || signal == SIGTRAP || signal == SIGSYS))
        _exit(128 + signal);
    sigaction(signal, &by_default, NULL);
    set_signal_bits(&context->uc_sigmask, ~SIGNAL_BIT(signal));
    raise_again(info);
}

/* It may repair the fault, or need the other threads. Yet those that were asleep would wake early,
 * and could end the process before it has. */
static void hand_over(siginfo_t *info, ucontext_t *context, uintptr_t frame)
{
    int signal = info->si_signo;
    struct sigaction *earlier = &earlier_actions[signal];
    void (*handler)(int) = earlier->sa_handler;
    signal_handler *info_handler = earlier->sa_sigaction;
    if ((unsigned)earlier->sa_flags & SA_RESETHAND)
        earlier->sa_handler = SIG_DFL;
    threads_release(EARLIER_HANDLER_MS);
    is_crashing = false;
    turn_end();
    handed_over.frame = frame;
    handed_over.signal = signal;
    uint64_t ours =
        set_signal_mask(signal_bits(&context->uc_sigmask) | signal_bits(&earlier->sa_mask) |
                        (earlier->sa_flags & SA_NODEFER ? 0 : SIGNAL_BIT(signal)));
    if (earlier->sa_flags & SA_SIGINFO)
        info_handler(signal, info, context);
    else
        handler(signal);
    set_signal_mask(ours);
    handed_over.frame = 0;
    /* One that has restored the default action means the process to die now. */
    if (handled_among(SIGNAL_BIT(signal)) && is_handler(earlier))
        threads_hurry();
}

static void handle_crash(siginfo_t *info, ucontext_t *context, uintptr_t frame)
{
    int signal = info->si_signo;
    while (!turn_take())
        if (!threads_answer(context, signal))
            sleep_ms(1);
    is_crashing = true;
    bool is_from_earlier_handler =
        frame < handed_over.frame && handed_over.frame - frame < SIGNAL_STACK_SIZE;
    if (!is_from_earlier_handler && !(signal == SIGABRT && abort_was_reported()))
        report_signal(info, context, true);
    if (is_handler(&earlier_actions[signal]) &&
        !(is_from_earlier_handler && handed_over.signal == signal))
        hand_over(info, context, frame);
    else
        die(info, context);
}

static bool would_be_ignored(const siginfo_t *info)
{
    const struct sigaction *earlier = &earlier_actions[info->si_signo];
    if (getpid() == INIT_PID && earlier->sa_handler == SIG_DFL)
        return is_from_outside(info);
    return earlier->sa_handler == SIG_IGN && was_sent(info);
}

static bool would_be_blocked(const siginfo_t *info, const ucontext_t *context)
{
    return was_sent(info) &&
           feigned_under(&feigned, signal_bits(&context->uc_sigmask)) & SIGNAL_BIT(info->si_signo);
}

static void on_crash_signal(int signal, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    /* A program's own handler may call ours without them. */
    if (!info || !context) {
        sigaction(signal, &earlier_actions[signal], NULL);
        tgkill(getpid(), gettid(), signal);
    } else if (turn_is_mine() && !is_from_outside(info)) {
        /* In a sandbox, the reporter does without what it may not call. */
        if (signal == SIGSYS && !was_sent(info)) {
            fail_system_call(context);
        } else {
            guard_abandon_step();
            die(info, context);
        }
    } else if (turn_is_mine() || would_be_blocked(info, context)) {
        put_off(info, context);
    } else if (!would_be_ignored(info)) {
        handle_crash(info, context, (uintptr_t)__builtin_frame_address(0));
    }
    errno = saved_errno;
}

/* A request that comes during a report is answered by that report. */
static void on_dump_signal(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    int saved_errno = errno;
    if (turn_take()) {
        is_crashing = false;
        report_signal(info, context, false);
        turn_end();
    }
    errno = saved_errno;
}

/* Without cairn the process would be dead by now, so it must not end with another status. */
__attribute__((destructor)) static void wait_for_crash_report(void)
{
    while (is_crashing && turn_is_taken() && !turn_is_mine())
        sleep_ms(10);
}

/* sigfillset would leave out the private signal, which a tiny signal stack has no room for. */
static int set_handler(int signal, signal_handler *handler, struct sigaction *before)
{
    struct sigaction action = {.sa_sigaction = handler,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART};
    set_signal_bits(&action.sa_mask, UINT64_MAX);
    return sigaction(signal, &action, before) == 0 ? 0 : errno;
}

int change_dump_signal(int signal)
{
    if (signal == dump_signal)
        return 0;
    struct sigaction before = {0};
    bool is_crash_signal = signal > 0 && signal <= SIGSYS && CRASH_SIGNALS & SIGNAL_BIT(signal);
    if (is_crash_signal || (signal && set_handler(signal, on_dump_signal, &before) != 0))
        return EINVAL;
    if (dump_signal)
        sigaction(dump_signal, &before_dump_signal, NULL);
    before_dump_signal = before;
    dump_signal = signal;
    return 0;
}

void take_crash_signals(bool keeps_handlers)
{
    for (int signal = 1; signal <= SIGSYS; signal++) {
        struct sigaction current;
        if (!(CRASH_SIGNALS & SIGNAL_BIT(signal)) || sigaction(signal, NULL, &current) != 0 ||
            current.sa_sigaction == on_crash_signal || (keeps_handlers && is_handler(&current)))
            continue;
        earlier_actions[signal] = current;
        set_handler(signal, on_crash_signal, NULL);
    }
}

uint64_t handled_among(uint64_t signals)
{
    for (int signal = 1; signal <= SIGSYS; signal++) {
        struct sigaction current;
        if (signals & SIGNAL_BIT(signal) &&
            (sigaction(signal, NULL, &current) != 0 || current.sa_sigaction != on_crash_signal))
            signals &= ~SIGNAL_BIT(signal);
    }
    return signals & CRASH_SIGNALS;
}

feigned_mask *own_feigned_mask(void)
{
    return &feigned;
}
