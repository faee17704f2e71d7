/* Starts a program under ptrace. */
#pragma once

/* Returns the ID of a child that is stopped before the program's first instruction, and traced
 * with these PTRACE_O_... options besides that for exec. Ends the command if it cannot. */
int start_traced(char **words, int options);

/* The same, but the child runs free. */
int start_untraced(char **words);

/* Kills a child that start_traced gave, and waits for its end. */
void discard_tracee(int pid);

/* What a program that has just been executed would do differently because it is traced. */
typedef enum tracing_harm {
    HARMLESS,
    LOSES_PRIVILEGES, /* it is set-user-ID or the like, which the kernel then ignores */
    FAILS_LEAK_CHECK, /* LeakSanitizer needs ptrace itself, and exits with 1 without it */
} tracing_harm;

tracing_harm harm_of_tracing(int pid);

/* For the programs that are started from now on. */
void turn_leak_check_off(void);
