/* Single-steps through captures and ordinary library calls, and after every instruction holds a
 * capture from the signal handler against backtrace(3). That covers each prologue and epilogue,
 * the PLT, the loader's lazy binding, the vDSO, and a capture that interrupts another. */
#include "../stacks/scenarios/parts/stepping.h"

#include <cairn.h>
#include <execinfo.h>
#include <search.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_FRAMES = 64, HANDLER_FRAMES = 2 };

static void *outermost;
static int steps, differences;

static void on_step(int number, siginfo_t *info, void *context)
{
    begin_step();
    (void)number, (void)info;
    void *ours[MAX_FRAMES], *from_context[MAX_FRAMES], *theirs[MAX_FRAMES];
    int count = backtrace(theirs, MAX_FRAMES);
    size_t size = (size_t)(count - HANDLER_FRAMES) * sizeof *ours;
    /* On AArch64 the PLT has no tables, and libgcc stops there. */
    if (theirs[count - 1] == outermost) {
        differences +=
            cairn_backtrace(ours, MAX_FRAMES) != count ||
            memcmp(ours + HANDLER_FRAMES, theirs + HANDLER_FRAMES, size) != 0 ||
            cairn_backtrace_context(context, from_context, MAX_FRAMES) != count - HANDLER_FRAMES ||
            memcmp(from_context, theirs + HANDLER_FRAMES, size) != 0;
        steps++;
    }
    end_step(context);
}

static int compare_numbers(const void *a, const void *b)
{
    void *addresses[MAX_FRAMES];
    differences += cairn_backtrace(addresses, MAX_FRAMES) < 5;
    return *(const int *)a - *(const int *)b;
}

int main(void)
{
    void *callers[MAX_FRAMES];
    outermost = callers[backtrace(callers, MAX_FRAMES) - 1];
    sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_step, .sa_flags = SA_SIGINFO}, NULL);
    is_stepping = true;
    (void)raise(SIGTRAP);
    int numbers[] = {4, 2, 3, 1};
    lfind(&numbers[3], numbers, &(size_t){4}, sizeof *numbers, compare_numbers);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    is_stepping = false;
    printf("%d steps, %d differences\n", steps, differences);
    return steps < 1000 || differences;
}
