/* x86-64: its registers (System V ABI, section 3.6.2) and its signal frames. */
#include "unwind/arch/x86.h"

enum { RBX = 3, RBP = 6, RSP = 7, R12 = 12, R13, R14, R15, RIP, REGISTER_COUNT };

/* A handler returns with its ucontext_t on top of the stack; this is where uc_mcontext starts. */
enum { CONTEXT_OFFSET = 40 };

static const char *const register_names[REGISTER_COUNT] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi",
                                                           "rbp", "rsp", "r8",  "r9",  "r10", "r11",
                                                           "r12", "r13", "r14", "r15", "rip"};

static const x86_context saved_context = {
    (const uint8_t[REGISTER_COUNT]){13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16},
    .trap_number = 20, .fault_address = 22};

/* `mov $SYS_rt_sigreturn,%rax; syscall` */
static bool signal_return_row(space *process, uint64_t pc, cfi_row *row)
{
    if (!X86_HAS_CODE(process, pc, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"))
        return false;
    x86_context_row(process->machine, &saved_context, CONTEXT_OFFSET, row);
    return true;
}

static bool signal_fetch_failed(space *process, const registers *frame)
{
    return x86_fetch_failed(process, &saved_context, frame->values[RSP] + CONTEXT_OFFSET);
}

const machine x86_64_machine = {
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .register_count = REGISTER_COUNT,
    .sp = RSP,
    .fp = RBP,
    .return_register = RIP,
    .preserved = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .register_names = register_names,
    .call_before = x86_call_before,
    .find_frame_setup = x86_find_frame_setup,
    .is_frameless = x86_is_frameless,
    .pushes_in_stub = x86_pushes_in_stub,
    .signal_return_row = signal_return_row,
    .signal_fetch_failed = signal_fetch_failed,
    .row_from_code = x86_64_row_from_code,
};

#ifdef __x86_64__

#include <ucontext.h>

extern const machine native_machine __attribute__((alias("x86_64_machine")));

registers registers_from_context(const void *ucontext)
{
    return x86_registers_from(&x86_64_machine, &saved_context,
                              &((const ucontext_t *)ucontext)->uc_mcontext);
}

__attribute__((noinline)) void
with_own_registers(void (*use)(const registers *frame, void *context), void *context)
{
    registers frame; /* clearing the unknown values would cost a throw a twentieth of its time */
    frame.known = native_machine.preserved | 1 << RSP;
    frame.fetch_failed = false;
    __asm__ volatile("movq %%rbx, 8*3(%1)\n\tmovq %%rbp, 8*6(%1)\n\tmovq %%rsp, 8*7(%1)\n\t"
                     "movq %%r12, 8*12(%1)\n\tmovq %%r13, 8*13(%1)\n\tmovq %%r14, 8*14(%1)\n\t"
                     "movq %%r15, 8*15(%1)\n\tleaq 0(%%rip), %0\n\tnop"
                     : "=a"(frame.pc)
                     : "D"(frame.values)
                     : "memory");
    use(&frame, context);
    __asm__ volatile(""); /* the frame must outlast the call */
}

void enter_landing_pad(const registers *frame, void *exception)
{
    uint64_t shadow_stack = 0;
    __asm__ volatile("rdsspq %0" : "+r"(shadow_stack)); /* a no-op where there is none */
    if (shadow_stack)
        return;
    /* The stack pointer comes last: from then on, a signal may overwrite `frame`. */
    __asm__ volatile("movq 8*3(%0), %%rbx\n\tmovq 8*6(%0), %%rbp\n\tmovq 8*12(%0), %%r12\n\t"
                     "movq 8*13(%0), %%r13\n\tmovq 8*14(%0), %%r14\n\tmovq 8*15(%0), %%r15\n\t"
                     "movq 8*7(%0), %%rsp\n\tjmp *%1" ::"D"(frame->values),
                     "c"(frame->pc), "a"(exception), "d"(0L)
                     : "memory");
    __builtin_unreachable();
}

#endif
