/* What the scenarios share: ways to keep a frame, to print a trace and to catch a fault. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include <cairn.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __clang__
#define NOINLINE __attribute__((noinline))
#else
#define NOINLINE __attribute__((noipa))
#endif
#define INLINE inline __attribute__((always_inline))

/* Keeps a call from becoming a jump, or from being merged with another. */
#define KEEP(call)                            \
    do {                                      \
        call;                                 \
        __asm__ volatile("" ::"i"(__LINE__)); \
    } while (0)

#define CHECK(condition) check(condition, #condition, __LINE__)
#define COUNT(array) (int)(sizeof(array) / sizeof *(array))

/* Prints the stack from here, after checking that a second capture, from warm caches, agrees. */
#define SHOW_STACK()                                     \
    do {                                                 \
        cairn_trace *traces_[2];                         \
        for (volatile int pass_ = 0; pass_ < 2; pass_++) \
            traces_[pass_] = cairn_trace_new(0);         \
        KEEP(show_if_equal(traces_[0], traces_[1]));     \
    } while (0)

static inline void check(bool holds, const char *text, int line)
{
    if (holds)
        return;
    dprintf(STDERR_FILENO, "line %d: %s is false\n", line, text);
    _exit(1);
}

/* Prints and frees the trace. */
static inline void show(cairn_trace *trace)
{
    const char *reason = cairn_trace_stop_reason(trace);
    cairn_trace_print(trace, STDOUT_FILENO, NULL);
    if (reason)
        dprintf(STDOUT_FILENO, "incomplete: %s\n", reason);
    cairn_trace_free(trace);
}

static inline void show_if_equal(cairn_trace *first, cairn_trace *second)
{
    CHECK(cairn_trace_count(first) == cairn_trace_count(second));
    for (size_t i = 0; i < cairn_trace_count(first); i++)
        CHECK(cairn_trace_frame(first, i)->address == cairn_trace_frame(second, i)->address);
    cairn_trace_free(second);
    show(first);
}

static inline void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags)
{
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    CHECK(sigaction(number, &action, NULL) == 0);
}

static inline void use_signal_stack(void *stack, size_t size)
{
    stack_t description = {stack, 0, size};
    CHECK(sigaltstack(&description, NULL) == 0);
}

static inline uint32_t next_random(uint32_t *state)
{
    *state = *state * 1664525U + 1013904223U;
    return *state >> 8;
}

/* Whether the program was started as `./program NAME`. */
#define IS_CASE(name) (argc > 1 && strcmp(argv[1], name) == 0)

#endif
