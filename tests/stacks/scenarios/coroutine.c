/* A coroutine's stack ends where makecontext began it, and is not confused with the thread's. */
// skip(musl): it has no makecontext
// variant:
// variant: -static
// never: ^incomplete
// output(x86_64): ^#2 .*start_context
// frames: report < coroutine@started < * < END
// frames: report < main
// frames: report < coroutine@resumed < * < END
#include "scenario.h"

#include <ucontext.h>

static ucontext_t main_context, coroutine_context;

static NOINLINE void report(void)
{
    SHOW_STACK(); /* @report */
}

static void coroutine(void)
{
    KEEP(report()); /* @started */
    swapcontext(&coroutine_context, &main_context);
    KEEP(report()); /* @resumed */
}

int main(void)
{
    enum { STACK_SIZE = 256 * 1024 };
    void *stack = memset(malloc(STACK_SIZE), 0xa5, STACK_SIZE);
    getcontext(&coroutine_context);
    coroutine_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
    coroutine_context.uc_link = &main_context;
    makecontext(&coroutine_context, coroutine, 0);
    swapcontext(&main_context, &coroutine_context);
    KEEP(report()); /* @main */
    swapcontext(&main_context, &coroutine_context);
    free(stack);
    return 0;
}
