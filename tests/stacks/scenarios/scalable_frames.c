/* A frame that holds SVE vectors, whose size the tables give in terms of their length. */
// skip(!aarch64): only AArch64 has vectors of a length that the compiler does not know
// compilers: gcc
// levels: -O2
// flags: -march=armv8-a+sve -fomit-frame-pointer
// after: readelf -wf program >tables && expect_match tables 'def_cfa_expression.*DW_OP_bregx: 46'
// never: ^incomplete
// frames: report < with_vector < main
// run: ./program
// run(qemu): QEMU_CPU=max,sve-default-vector-length=16 ./program
#include "scenario.h"

#ifdef __aarch64__
typedef __SVInt8_t scalable_vector;
#else
typedef char scalable_vector; /* for the linter */
#endif

static void *volatile escaped;

static NOINLINE void report(void)
{
    SHOW_STACK(); /* @report */
}

static NOINLINE void with_vector(void)
{
    scalable_vector vector;
    escaped = &vector;
    KEEP(report()); /* @with_vector */
    escaped = NULL;
}

int main(void)
{
    KEEP(with_vector()); /* @main */
    return 0;
}
