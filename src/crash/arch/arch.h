/* What only a processor's own details tell about a fault. Signal-safe. */
#pragma once

#include "crash/cause.h"

enum { X86_LONGEST_INSTRUCTION = 15 };

/* For a fault of another process, where the kernel does not pass on its error code. An instruction
 * that both reads and writes one place counts as a write. */
fault_action x86_action(bytes instruction, bool is_64_bit);

/* Sets `elf_machine`, and `action` if the ucontext_t of this process tells it. */
void fault_add_context(fault *event, const void *ucontext);

/* Makes the system call that raised SIGSYS return ENOSYS. False if we do not know how. */
bool fail_system_call(void *ucontext);
