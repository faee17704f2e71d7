/* Makes a thread get SIGTRAP after each instruction. The handler calls begin_step first and
 * end_step last. Stepping starts with a raise(SIGTRAP), and lasts while `is_stepping` is true. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

static volatile bool is_stepping;

#ifndef __aarch64__

static inline void begin_step(void)
{
}

static inline void end_step(void *context)
{
    enum { TRAP_FLAG = 0x100 };
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    *flags = is_stepping ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
}

#else /* Only a debugger can have the processor step, so breakpoints go wherever it may go next. \
       */

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct {
    uint32_t *place, instruction;
} breakpoints[2];

static inline void patch(uint32_t *place, uint32_t instruction)
{
    *place = instruction;
    __asm__ volatile("dc cvau, %0; dsb ish; ic ivau, %0; dsb ish; isb" ::"r"(place) : "memory");
}

static inline void begin_step(void)
{
    for (int i = 1; i >= 0; i--)
        if (breakpoints[i].place)
            patch(breakpoints[i].place, breakpoints[i].instruction);
}

static inline void make_writable(uintptr_t address)
{
    uintptr_t page = address & -(uintptr_t)getpagesize();
    if (mprotect((void *)page, 1, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        abort();
}

static inline bool is_conditional(uint32_t code)
{
    return (code & 0xff000000) == 0x54000000 || (code & 0x7c000000) == 0x34000000;
}

/* Where the instruction at pc branches to; the next one if it does not. */
static inline uintptr_t branch_target(const mcontext_t *now)
{
    uint32_t code = *(const uint32_t *)now->pc;
    if ((code & 0x7c000000) == 0x14000000) /* b, bl */
        return now->pc + ((int32_t)(code << 6) >> 4);
    if ((code & 0x7e000000) == 0x36000000) /* tbz */
        return now->pc + ((int32_t)(code << 13) >> 18) * 4L;
    if (is_conditional(code)) /* b.cond, cbz */
        return now->pc + ((int32_t)(code << 8) >> 13) * 4L;
    if ((code & 0xfe000000) == 0xd6000000) /* br, blr, ret */
        return now->regs[code >> 5 & 31];
    return now->pc + 4;
}

static inline void end_step(void *context)
{
    const mcontext_t *now = &((ucontext_t *)context)->uc_mcontext;
    /* A trap would make an exclusive store fail for ever. libgcc keeps those in leaf functions. */
    bool is_exclusive = (*(const uint32_t *)now->pc & 0x3fc00000) == 0x08400000;
    uintptr_t target = is_exclusive ? now->regs[30] : branch_target(now);
    bool may_go_on = !is_exclusive && is_conditional(*(const uint32_t *)now->pc);
    const uintptr_t places[] = {target, may_go_on ? now->pc + 4 : target};
    for (int i = 0; i < 2; i++)
        make_writable(places[i]);
    for (int i = 0; i < 2; i++) {
        breakpoints[i].place = is_stepping ? (uint32_t *)places[i] : NULL;
        breakpoints[i].instruction = *(uint32_t *)places[i];
        if (is_stepping)
            patch(breakpoints[i].place, 0xd4200000); /* brk #0 */
    }
}

#endif
