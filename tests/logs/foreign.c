/* Leaves a trace of glibc's, or a sanitizer's report. */
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static int *volatile block;

#ifdef SHIFTED
#define SHIFT() __asm__ volatile(".fill 37, 1, 0x90")
#else
#define SHIFT()
#endif

KEPT static void print(int signal)
{
    void *addresses[32];
    SHIFT();
    int count = backtrace(addresses, 32); /* @print */
    backtrace_symbols_fd(addresses, count, STDERR_FILENO);
    char **lines = backtrace_symbols(addresses, count);
    for (int i = 0; i < count; i++)
        printf("[bt] #%d %s\n", i, lines[i]);
    fflush(stdout);
    _exit(signal);
}

KEPT static int *fetch(void)
{
    return block;
}

static inline __attribute__((always_inline)) int load(void)
{
    volatile int *address = fetch();
    return *address; /* @load */
}

KEPT int exported(void);
KEPT int exported(void)
{
    return load() + 1; /* @exported */
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "handle") == 0) {
        signal(SIGSEGV, print);
    } else if (argc > 1) {
        block = malloc(sizeof *block);
        free(block);
    }
    return exported() + 1; /* @main */
}
