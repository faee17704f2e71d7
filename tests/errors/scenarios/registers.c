/* A cleanup finds the values that its frame kept in registers, though inner frames used those. */
// levels: -O2
// output: ^passed$
#include "expect.h"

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

CAIRN_CATCHES int main(void)
{
    for (int i = 0; i < COUNT; i++)
        wholes[i] = i + 1, reals[i] = i + 0.5;
    CAIRN_TRY {
        keep_registers();
    }
    CAIRN_CATCH(io_error, e) {
        for (int i = 0; i < COUNT; i++)
            EXPECT(wholes[i] == i + 1 && reals[i] == i + 0.5);
        puts("passed");
    }
    CAIRN_END;
}
