/* Crashes or prints its stack below inlined calls, recursion and a call through the C library. */
#include <cairn.h>

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define INLINED static inline __attribute__((always_inline))
#define KEPT __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static const char *action;
static cairn_format format;
static int *volatile nowhere = (int *)8;
static volatile int never;

#ifdef SHIFTED
/* Makes another build, with other offsets. */
KEPT void padding(void);
KEPT void padding(void)
{
    __asm__ volatile(".fill 203, 1, 0x90");
}
#endif

INLINED void store(void)
{
    *nowhere = 1; /* @store */
}

KEPT static void print(int signal)
{
    cairn_trace_print(cairn_trace_new(0), STDERR_FILENO, &format);
    _exit(signal);
}

KEPT static int compare(const void *a, const void *b)
{
    if (strcmp(action, "print") == 0)
        print(0);
    store();
    return a == b;
}

KEPT void exported(int depth);

INLINED void descend(int depth)
{
    int pair[2] = {0};
    if (depth || never)
        exported(depth - 1);
    else
        qsort(pair, 2, sizeof *pair, compare);
    NO_TAIL_CALL();
}

KEPT static void ping(int depth)
{
    descend(depth);
}

KEPT void exported(int depth)
{
    ping(depth);
    NO_TAIL_CALL();
}

/* traced crash|print|handle DEPTH [ORDER [JCL_OMIT [unfolded]]] */
int main(int argc, char **argv)
{
    action = argv[1];
    format.order = argc > 3 ? (cairn_order)strtol(argv[3], NULL, 10) : CAIRN_ORDER_AUTO;
    format.jcl_omit = argc > 4 ? (unsigned)strtol(argv[4], NULL, 10) : 0;
    format.keep_recursion = argc > 5;
    if (strcmp(action, "handle") == 0)
        signal(SIGSEGV, print);
    else
        cairn_crash_install(NULL);
    exported((int)strtol(argv[2], NULL, 10));
    return 1;
}
