/* storm return|jump|exit: a timer's handler makes calls, mostly while a hook is half done. Prints
 * how many times it ran, and how many times the loop's body did. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

enum { SIGNALS = 1000 };

static sigjmp_buf landing;
static volatile long handled, steps;
static char how;

__attribute__((noinline)) static void count(void)
{
    handled++;
}

__attribute__((noinline)) static void step(void)
{
    steps++;
}

__attribute__((no_instrument_function)) static void print_counts(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    printf("%ld %ld\n", handled, steps);
}

static void handler(int number)
{
    (void)number;
    count();
    if (how == 'j')
        siglongjmp(landing, 1);
    if (how == 'e' && handled == SIGNALS) {
        print_counts();
        exit(0);
    }
}

int main(int argc, char **argv)
{
    how = argv[argc - 1][0];
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler}, NULL);
    if (!sigsetjmp(landing, 1))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    while (handled < SIGNALS || how == 'e')
        step();
    print_counts();
    return 0;
}
