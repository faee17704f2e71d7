/* libcairn-crash: turns crash reports on at start-up, and wraps the few functions of the C library
 * that would otherwise lose one. It is one file, so that a static link takes all of it or none. */
#include "base/interpose.h"
#include "crash/hooks.h"
#include "crash/signals.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <threads.h>
#include <unistd.h>

/* StaticFlags.cmake has the same list, for --wrap. */
INTERPOSE(int, pthread_create, (pthread_t *, const pthread_attr_t *, void *(*)(void *), void *));
INTERPOSE(int, thrd_create, (thrd_t *, thrd_start_t, void *));
INTERPOSE(int, pthread_sigmask, (int, const sigset_t *, sigset_t *));
REPLACE(int, sigprocmask, (int, const sigset_t *, sigset_t *));
INTERPOSE(int, sigaction, (int, const struct sigaction *, struct sigaction *));
INTERPOSE(int, chroot, (const char *));
INTERPOSE(int, setuid, (uid_t));
INTERPOSE(int, seteuid, (uid_t));
INTERPOSE(int, setreuid, (uid_t, uid_t));
INTERPOSE(int, setresuid, (uid_t, uid_t, uid_t));

#define hooks cairn_crash_hooks_

CAIRN_API const char cairn_crash_anchor = 0;

static uint64_t really_blocked(void)
{
    sigset_t mask;
    REAL(pthread_sigmask)(SIG_BLOCK, NULL, &mask);
    return signal_bits(&mask);
}

static feigned_mask feigned_now(void)
{
    const feigned_mask *own = hooks.own_feigned_mask();
    return own->signals && feigned_under(own, really_blocked()) ? *own : (feigned_mask){0};
}

/* A fault whose signal is blocked ends the process unreported. So those that we handle stay
 * unblocked, and the program is shown the mask that it asked for. */
static int change_mask(int how, const sigset_t *set, sigset_t *before)
{
    feigned_mask *own = hooks.own_feigned_mask(), was = feigned_now();
    sigset_t real;
    if (set) {
        uint64_t asked = signal_bits(set);
        uint64_t spared = how == SIG_UNBLOCK ? 0 : hooks.handled_among(asked & FAULT_SIGNALS);
        sigemptyset(&real);
        set_signal_bits(&real, asked & ~spared);
        *own = (feigned_mask){spared | (how == SIG_SETMASK ? 0 : was.signals & ~asked), 0};
    }
    int result = REAL(pthread_sigmask)(how, set ? &real : NULL, before);
    if (result != 0) {
        *own = was;
        return result;
    }
    /* They only ever shrink: what a handler adds to the mask ends with that handler. */
    if (set && own->signals)
        own->companions = really_blocked() & (was.signals ? was.companions : ~CRASH_SIGNALS);
    if (before)
        set_signal_bits(before, signal_bits(before) | was.signals);
    return 0;
}

int __wrap_pthread_sigmask(int how, const sigset_t *set, sigset_t *before)
{
    return change_mask(how, set, before);
}

/* Not by the real one: in a static program, musl's would come back to our pthread_sigmask. */
int __wrap_sigprocmask(int how, const sigset_t *set, sigset_t *before)
{
    int error = change_mask(how, set, before);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

/* The same for the mask that a handler runs with. */
int __wrap_sigaction(int signal, const struct sigaction *action, struct sigaction *before)
{
    static _Atomic uint64_t feigned[NSIG];
    if (signal <= 0 || signal >= NSIG || CRASH_SIGNALS & SIGNAL_BIT(signal))
        return REAL(sigaction)(signal, action, before);
    struct sigaction real;
    uint64_t spared = 0;
    if (action) {
        real = *action;
        spared = hooks.handled_among(signal_bits(&real.sa_mask) & FAULT_SIGNALS);
        set_signal_bits(&real.sa_mask, signal_bits(&real.sa_mask) & ~spared);
    }
    int result = REAL(sigaction)(signal, action ? &real : NULL, before);
    if (result != 0)
        return result;
    uint64_t was_spared = action ? atomic_exchange(&feigned[signal], spared) : feigned[signal];
    if (before)
        set_signal_bits(&before->sa_mask, signal_bits(&before->sa_mask) | was_spared);
    return 0;
}

/* For a mask that was inherited, or set by a thread attribute. */
static void unblock_faults(uint64_t feigned)
{
    sigset_t mask;
    set_signal_bits(&mask, really_blocked() | feigned);
    if (signal_bits(&mask) & FAULT_SIGNALS)
        change_mask(SIG_SETMASK, &mask, NULL);
}

/* Travels in the new thread's signal stack: freeing memory there would give it a malloc arena. */
typedef struct thread_start {
    union {
        void *(*posix)(void *);
        thrd_start_t c11;
    } routine;
    void *argument;
    uint64_t feigned;
} thread_start;

/* Not inlined, so that its callers have no locals, end in a jump, and leave no frame in traces. */
__attribute__((noinline)) static void begin_thread(thread_start *start)
{
    uint64_t feigned = start->feigned;
    hooks.signal_stack_adopt(start);
    unblock_faults(feigned);
    errno = 0;
}

static void *begin_posix_thread(void *stack)
{
    void *(*routine)(void *) = ((thread_start *)stack)->routine.posix;
    void *argument = ((thread_start *)stack)->argument;
    begin_thread(stack);
    return routine(argument);
}

static int begin_c11_thread(void *stack)
{
    thrd_start_t routine = ((thread_start *)stack)->routine.c11;
    void *argument = ((thread_start *)stack)->argument;
    begin_thread(stack);
    return routine(argument);
}

static bool has_own_mask(const pthread_attr_t *attributes)
{
#ifdef PTHREAD_ATTR_NO_SIGMASK_NP
    return attributes && pthread_attr_getsigmask_np(attributes, &(sigset_t){0}) == 0;
#else
    (void)attributes;
    return false;
#endif
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument)
{
    thread_start *start = hooks.signal_stack_new();
    if (!start)
        return REAL(pthread_create)(thread, attributes, routine, argument);
    uint64_t inherited = has_own_mask(attributes) ? 0 : feigned_now().signals;
    *start = (thread_start){{.posix = routine}, argument, inherited};
    int error = REAL(pthread_create)(thread, attributes, begin_posix_thread, start);
    if (error)
        hooks.signal_stack_free(start);
    return error;
}

int __wrap_thrd_create(thrd_t *thread, thrd_start_t routine, void *argument)
{
    thread_start *start = hooks.signal_stack_new();
    if (!start)
        return REAL(thrd_create)(thread, routine, argument);
    *start = (thread_start){{.c11 = routine}, argument, feigned_now().signals};
    int result = REAL(thrd_create)(thread, begin_c11_thread, start);
    if (result != thrd_success)
        hooks.signal_stack_free(start);
    return result;
}

int __wrap_chroot(const char *path)
{
    hooks.secure_files();
    return REAL(chroot)(path);
}

int __wrap_setuid(uid_t user)
{
    hooks.secure_files();
    return REAL(setuid)(user);
}

int __wrap_seteuid(uid_t effective)
{
    hooks.secure_files();
    return REAL(seteuid)(effective);
}

int __wrap_setreuid(uid_t real, uid_t effective)
{
    hooks.secure_files();
    return REAL(setreuid)(real, effective);
}

int __wrap_setresuid(uid_t real, uid_t effective, uid_t saved)
{
    hooks.secure_files();
    return REAL(setresuid)(real, effective, saved);
}

/* The first priority that is not reserved: before a static program's own constructors. */
__attribute__((constructor(101))) static void start_up(void)
{
    cairn_crash_install(&(cairn_crash_options){.keep_handlers = true});
    unblock_faults(0);
}
