#include "crash/arch/arch.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <ucontext.h>

#if defined(__x86_64__)

enum { PAGE_FAULT = 14, ERROR_WRITE = 1 << 1, ERROR_FETCH = 1 << 4 };

void fault_add_context(fault *event, const void *ucontext)
{
    const greg_t *saved = ((const ucontext_t *)ucontext)->uc_mcontext.gregs;
    event->elf_machine = EM_X86_64;
    if (saved[REG_TRAPNO] == PAGE_FAULT)
        event->action = saved[REG_ERR] & ERROR_FETCH   ? ACTION_FETCH
                        : saved[REG_ERR] & ERROR_WRITE ? ACTION_WRITE
                                                       : ACTION_READ;
}

bool fail_system_call(void *ucontext)
{
    ((ucontext_t *)ucontext)->uc_mcontext.gregs[REG_RAX] = -ENOSYS;
    return true;
}

#else

void fault_add_context(fault *event, const void *ucontext)
{
    (void)ucontext;
    event->elf_machine = EM_NONE;
}

bool fail_system_call(void *ucontext)
{
    (void)ucontext;
    return false;
}

#endif
