/* A cleanup finds the values that its frame kept in registers, though inner frames used those. */
// levels: -O2
// flags(aarch64): -mbranch-protection=standard -Wl,-z,now
// output: ^passed$
#include "expect.h"

#include <sys/mman.h>
#include <unistd.h>

#define EACH(DO) DO(0) DO(1) DO(2) DO(3) DO(4) DO(5) DO(6) DO(7) DO(8) DO(9)
#define STORE(i) wholes[i] = kept->wholes[i], reals[i] = kept->reals[i];
#define LOAD(i) .wholes[i] = wholes[i], .reals[i] = reals[i],

enum { COUNT = 10 };

typedef struct values {
    long wholes[COUNT];
    double reals[COUNT];
} values;

static volatile long wholes[COUNT];
static volatile double reals[COUNT];
static volatile bool throws = true;

static inline __attribute__((always_inline)) void store(const values *kept){EACH(STORE)}

NOT_INLINED static void fail(void)
{
    if (throws)
        CAIRN_THROW(io_error, "thrown");
}

NOT_INLINED static void use_registers(void)
{
    for (int i = 0; i < COUNT; i++)
        wholes[i] = 0, reals[i] = 0;
    values own = {EACH(LOAD)};
    fail();
    store(&own);
}

NOT_INLINED static void keep_registers(void)
{
    values kept __attribute__((cleanup(store), unused)) = {EACH(LOAD)};
    use_registers();
}

/* The loader does so only if every object asks for it, which Debian's start files do not. */
static void enforce_branch_targets(void)
{
#ifdef __ARM_FEATURE_BTI_DEFAULT
    void *page = (void *)((uintptr_t)keep_registers & -(uintptr_t)getpagesize());
    EXPECT(mprotect(page, 1, PROT_READ | PROT_EXEC | PROT_BTI) == 0 || errno == EINVAL);
#endif
}

CAIRN_CATCHES int main(void)
{
    enforce_branch_targets();
    for (int i = 0; i < COUNT; i++)
        wholes[i] = i + 1, reals[i] = i + 0.5;
    CAIRN_TRY {
        keep_registers();
    }
    CAIRN_CATCH(io_error, e) {
        for (int i = 0; i < COUNT; i++)
            EXPECT(wholes[i] == i + 1 && reals[i] == i + 0.5);
        dprintf(STDOUT_FILENO, "passed\n");
    }
    CAIRN_END;
    _exit(0);
}
