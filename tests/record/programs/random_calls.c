/* random_calls COUNT SEED: makes random calls, loops, jumps and signals, and prints the tree of
 * them. */
#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define UNRECORDED __attribute__((noinline, no_instrument_function))

enum { DEEPEST = 12 };

static unsigned state;
static long most_calls;
static int depth, calls;
static sigjmp_buf *landing;

UNRECORDED static unsigned pick(unsigned limit)
{
    state = state * 1103515245 + 12345;
    return (state >> 16) % limit;
}

static void act(void);

#define BODY                                    \
    printf("%*s%s\n", 2 * depth, "", __func__); \
    calls++, depth++;                           \
    act();                                      \
    depth--

static inline __attribute__((always_inline)) void inlined(void)
{
    BODY;
}

static void plain(void)
{
    BODY;
}

static void grown(void)
{
    *(volatile char *)alloca(1 + pick(9000)) = 0;
    BODY;
}

static int compare(const void *a, const void *b)
{
    BODY;
    return a < b;
}

static void handler(int number)
{
    (void)number;
    BODY;
}

static void catcher(void)
{
    sigjmp_buf here, *outer = landing;
    int own_depth = depth;
    printf("%*s%s\n", 2 * depth++, "", __func__);
    landing = &here;
    if (!sigsetjmp(here, 0))
        inlined();
    landing = outer;
    depth = own_depth + 1;
    act();
    depth = own_depth;
}

UNRECORDED static void act_once(void)
{
    unsigned choice = pick(20);
    if (choice < 5)
        plain();
    else if (choice < 9)
        inlined();
    else if (choice < 12)
        grown();
    else if (choice < 15)
        qsort((int[]){0, 0}, 2, sizeof(int), compare);
    else if (choice < 16)
        (void)raise(SIGUSR1);
    else if (choice < 19)
        catcher();
    else if (landing)
        siglongjmp(*landing, 1);
}

/* Starting again from the same state makes a loop of equal rounds. */
UNRECORDED static void act(void)
{
    if (depth >= DEEPEST || calls > most_calls)
        return;
    unsigned rounds = pick(4) ? 1 : 2 + pick(2), length = pick(3), start = state;
    while (rounds--) {
        state = start;
        for (unsigned i = 0; i < length; i++)
            act_once();
    }
}

int main(int argc, char **argv)
{
    most_calls = strtol(argv[1], NULL, 10);
    state = (unsigned)strtoul(argv[argc - 1], NULL, 10);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_NODEFER}, NULL);
    puts("main");
    for (depth = 1; calls <= most_calls;)
        act_once();
    return 0;
}
