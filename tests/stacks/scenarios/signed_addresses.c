/* Return addresses that pointer authentication has signed, with either key, and also in leaves.
 * Also the same code on a processor that cannot sign and, where qemu can feign it, with large
 * pages. */
// skip(!aarch64): only AArch64 signs return addresses
// variant: -mbranch-protection=pac-ret+b-key+leaf
// variant: -mbranch-protection=standard -march=armv8.3-a -static
// variant: -mbranch-protection=standard -fno-exceptions -fno-asynchronous-unwind-tables -fno-unwind-tables -g0
// never: ^incomplete
// frames: report@* < descend@* < descend@* < ... < main@* < ... < _start@* < END
// frames: store@* < descend@* < descend@* < ... < main@* < ... < _start@* < END
// run: ./program
// once: ^the stack holds signatures$
// run(qemu): [[ $CFLAGS == *-static ]] || export QEMU_CPU=cortex-a72; ./program
// check: [[ $CFLAGS == *-static ]] || expect_match output '^the stack holds no signature$'
// run(qemu): [[ $CFLAGS != *-static ]] || export QEMU_PAGESIZE=65536; ./program
#include "scenario.h"

/* One signature in 128 is all zeros. */
enum { DEPTH = 8, ADDRESS_BITS = 48 };

static int *volatile nowhere;
static bool has_seen_signature;

static void on_fault(int number, siginfo_t *info, void *context)
{
    CHECK(number == info->si_signo);
    show(cairn_trace_from_context(context));
    _exit(0);
}

static NOINLINE void report(void)
{
    SHOW_STACK();
    dprintf(STDOUT_FILENO, "the stack holds %s\n",
            has_seen_signature ? "signatures" : "no signature");
}

NOINLINE void store(int *target)
{
    *target = 1;
}

static NOINLINE void descend(int levels)
{
    const volatile uint64_t *record = __builtin_frame_address(0);
    has_seen_signature |= record[1] >> ADDRESS_BITS != 0;
    if (levels)
        KEEP(descend(levels - 1));
    KEEP(report());
    KEEP(store(nowhere));
}

int main(void)
{
    handle(SIGSEGV, on_fault, 0);
    KEEP(descend(DEPTH));
    return 1;
}
