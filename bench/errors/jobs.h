/* The jobs that are timed. Each does its work `rounds` times, and returns a sum that its peer must
 * match. */
#ifndef JOBS_H
#define JOBS_H

#ifdef __cplusplus
extern "C" {
#endif

#define SEPARATE __attribute__((noipa))
#define NO_TAIL_CALL() __asm__ volatile("")

enum { THROW_FRAMES = 10 };

/* Defines name2 to name10, each of which calls the one before it; name2 calls `fail`. */
/* clang-format off */
#define LINK(name, callee, first_line) \
    SEPARATE static void name(void) { first_line; callee(); NO_TAIL_CALL(); }
#define CHAIN(name, first_line)                                                \
    LINK(name##2, fail, first_line)    LINK(name##3, name##2, first_line)      \
    LINK(name##4, name##3, first_line) LINK(name##5, name##4, first_line)      \
    LINK(name##6, name##5, first_line) LINK(name##7, name##6, first_line)      \
    LINK(name##8, name##7, first_line) LINK(name##9, name##8, first_line)      \
    LINK(name##10, name##9, first_line)
/* clang-format on */

typedef long job(long rounds);

job cairn_throws, cxx_throws;
job cairn_formatted_throws, cxx_formatted_throws;
job cairn_throws_with_cleanups, cxx_throws_with_cleanups;
job cairn_throws_past_cleanup, cxx_throws_past_cleanup;
job cairn_rethrows, cxx_rethrows;
job try_blocks, setjmps;
job cairn_callers, libbacktrace_callers;
job guarded_calls, plain_calls;

#ifdef __cplusplus
}
#endif

#endif
