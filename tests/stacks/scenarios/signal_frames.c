/* Handlers on the stack: nested, and on another stack that lies below or above the thread's. */
// variant:
// variant: -static
// never: ^incomplete
// frames: on_second < * < ... < on_first < * < fault < work < main
// run: ./program same
// run: ./program below
// run: ./program above
#include "scenario.h"

enum { STACK_SIZE = 256 * 1024 };
static int *volatile nowhere;

static void on_second(int number, siginfo_t *info, void *context)
{
    CHECK(number == info->si_signo && context);
    SHOW_STACK(); /* @on_second */

    cairn_trace *trace = cairn_trace_new(0);
    int signal_frames = 0;
    for (size_t i = 1; i < cairn_trace_count(trace); i++) {
        if (!cairn_trace_frame(trace, i - 1)->signal_frame)
            continue;
        CHECK(cairn_trace_frame(trace, i)->exact);
        signal_frames++;
    }
    CHECK(signal_frames == 2);
    _exit(0);
}

static void on_first(int number, siginfo_t *info, void *context)
{
    CHECK(number == info->si_signo && context);
    KEEP(raise(SIGUSR1)); /* @on_first */
}

NOINLINE void fault(int *target, int value)
{
    *target = value; /* @fault */
}

static NOINLINE void work(int value)
{
    KEEP(fault(nowhere, value)); /* @work */
}

int main(int argc, char **argv)
{
    static char below[STACK_SIZE];
    char above[STACK_SIZE];
    if (!IS_CASE("same"))
        use_signal_stack(IS_CASE("above") ? above : below, STACK_SIZE);
    handle(SIGSEGV, on_first, SA_ONSTACK);
    handle(SIGUSR1, on_second, SA_ONSTACK);
    KEEP(work(argc)); /* @main */
    return 1;
}
