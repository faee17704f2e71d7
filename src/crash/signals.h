/* Signals and time as the kernel has them, past the C library and whatever wraps it.
 * Signal-safe. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))

/* Those that an instruction raises. If one is blocked then, the kernel ends the process. */
#define FAULT_SIGNALS                                                                     \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGILL) | \
     SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))
#define CRASH_SIGNALS (FAULT_SIGNALS | SIGNAL_BIT(SIGABRT))

/* The signal that glibc keeps for setuid and musl for pthread_cancel, which we share. A program
 * cannot block it, wait for it or use it, so it reaches every thread and takes nothing away. */
enum { PRIVATE_SIGNAL = 33 };

typedef void signal_handler(int signal, siginfo_t *info, void *ucontext);

/* Makes `handler` get the private signals that carry private_signal_mark; libc still gets its own.
 * `like` is any signal whose handler was set with sigaction. */
void private_signal_claim(signal_handler *handler, int like);
extern char private_signal_mark;

/* Returns 0 or an errno. */
int queue_signal(int thread, const siginfo_t *info);
/* Makes a signal pending for this thread again, as nearly as it first came as is safe. */
void raise_again(const siginfo_t *info);
/* Finds out whether qemu runs us, which raise_again must know. Reads /proc. */
void note_qemu(void);
/* Whether a thread is the emulator's own, and so no part of the program. Reads /proc. */
bool is_thread_of_qemu(int thread);
bool runs_under_valgrind(void);
bool thread_exists(int thread);

/* Returns the mask as it was. */
uint64_t set_signal_mask(uint64_t blocked);

/* The kernel uses only the first 64 bits of a sigset_t; in a ucontext_t the rest is not there. */
static inline uint64_t signal_bits(const sigset_t *set)
{
    uint64_t bits;
    __builtin_memcpy(&bits, set, sizeof bits);
    return bits;
}

static inline void set_signal_bits(sigset_t *set, uint64_t bits)
{
    __builtin_memcpy(set, &bits, sizeof bits);
}

int64_t monotonic_ms(void);
void sleep_ms(int milliseconds);
