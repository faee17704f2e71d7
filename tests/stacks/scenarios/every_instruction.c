/* Takes a trace at each instruction of a run through prologues, epilogues, the PLT, the loader's
 * lazy binding, libc and the vDSO. Each must end in the same callers. */
// flags: -Wl,-z,lazy
// variant: -fuse-ld=bfd
// variant: -fuse-ld=bfd -fcf-protection -Wl,-z,ibtplt -fno-omit-frame-pointer
// variant: -fuse-ld=gold
// variant: -fuse-ld=lld
// variant: -fuse-ld=mold
// variant: -static
// once: ^[0-9]{3,} steps, [1-9][0-9]* in the vDSO, 0 wrong$
#include "scenario.h"

#include <sys/auxv.h>
#include <time.h>
#include <ucontext.h>

enum { CAPACITY = 64, TRAP_FLAG = 0x100, VDSO_SIZE = 2 * 4096 };

static void *callers[CAPACITY];
static int caller_count, steps, vdso_steps, wrong;
static uintptr_t vdso;
static volatile bool stepping;

static void on_step(int number, siginfo_t *info, void *context)
{
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
    CHECK(number == info->si_signo);

    void *addresses[CAPACITY];
    int own_count = cairn_backtrace_context(context, addresses, CAPACITY) - caller_count;
    steps++;
    vdso_steps += (uintptr_t)addresses[0] - vdso < VDSO_SIZE;
    if (own_count > 0 && !memcmp(addresses + own_count, callers, caller_count * sizeof *callers))
        return;
    if (wrong++ < 3)
        cairn_trace_print(cairn_trace_from_context(context), STDOUT_FILENO, NULL);
}

static int compare(const void *left, const void *right)
{
    return strverscmp(left, right);
}

static NOINLINE void work(size_t size)
{
    char words[3][8] = {"b10", "b9", "a"};
    struct timespec times[size];
    qsort(words, COUNT(words), sizeof *words, compare);
    /* The precise clocks retry until they are read within one tick, which stepping may prevent. */
    clock_getres(CLOCK_MONOTONIC, times);
    clock_gettime(CLOCK_MONOTONIC_COARSE, times);
}

static NOINLINE void step_through_work(size_t size)
{
    void *addresses[CAPACITY];
    caller_count = cairn_backtrace(addresses, CAPACITY) - 1;
    CHECK(caller_count >= 3);
    memcpy(callers, addresses + 1, caller_count * sizeof *callers);
    stepping = true;
    raise(SIGTRAP);
    work(size);
    stepping = false;
}

int main(void)
{
    volatile size_t size = 1;
    vdso = getauxval(AT_SYSINFO_EHDR);
    handle(SIGTRAP, on_step, 0);
    step_through_work(size);
    printf("%d steps, %d in the vDSO, %d wrong\n", steps, vdso_steps, wrong);
    return 0;
}
