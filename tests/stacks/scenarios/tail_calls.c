/* A frame that a tail call removed is not invented, and a call to cairn is never a tail call. */
// levels: -O2
// frames: last_statement < main@jump
// frames: twin_one < main@one
// frames: twin_two < main@two
// frames: returns_trace < main@returned
#include "scenario.h"

static __attribute__((noinline)) void last_statement(void)
{
    cairn_print_stack(STDOUT_FILENO); /* @last_statement */
}

static NOINLINE void jumps(void)
{
    last_statement();
}

static __attribute__((noinline)) void twin_one(void)
{
    cairn_print_stack(STDOUT_FILENO); /* @twin_one */
}

static __attribute__((noinline)) void twin_two(void)
{
    cairn_print_stack(STDOUT_FILENO); /* @twin_two */
}

static NOINLINE cairn_trace *returns_trace(void)
{
    return cairn_trace_new(0); /* @returns_trace */
}

int main(void)
{
    jumps();               /* @jump */
    twin_one();            /* @one */
    twin_two();            /* @two */
    show(returns_trace()); /* @returned */
    return 0;
}
