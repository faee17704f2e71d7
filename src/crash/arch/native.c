#include "crash/arch/arch.h"

#include <elf.h>
#include <signal.h>
#include <ucontext.h>

#if defined(__x86_64__) || defined(__i386__)

enum { PAGE_FAULT = 14, ERROR_WRITE = 1 << 1, ERROR_FETCH = 1 << 4 };

void fault_add_context(fault *event, const void *ucontext)
{
    const greg_t *saved = ((const ucontext_t *)ucontext)->uc_mcontext.gregs;
    event->elf_machine = sizeof(greg_t) == sizeof(uint64_t) ? EM_X86_64 : EM_386;
    if (saved[REG_TRAPNO] == PAGE_FAULT)
        event->action = saved[REG_ERR] & ERROR_FETCH   ? ACTION_FETCH
                        : saved[REG_ERR] & ERROR_WRITE ? ACTION_WRITE
                                                       : ACTION_READ;
}

#else

void fault_add_context(fault *event, const void *ucontext)
{
    (void)ucontext;
    event->elf_machine = EM_NONE;
}

#endif
