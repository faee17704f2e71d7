/* What a program that has just been executed would do differently because it is traced. */
#pragma once

typedef enum tracing_harm {
    HARMLESS,
    LOSES_PRIVILEGES, /* it is set-user-ID or the like, which the kernel then ignores */
    FAILS_LEAK_CHECK, /* LeakSanitizer needs ptrace itself, and exits with 1 without it */
} tracing_harm;

tracing_harm harm_of_tracing(int pid);

/* For the programs that are started from now on. */
void turn_leak_check_off(void);
