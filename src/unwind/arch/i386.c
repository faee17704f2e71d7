/* 32-bit x86: its registers (System V i386 ABI, table 2.14) and its signal frames. */
#include "unwind/arch/x86.h"

enum { EBX = 3, ESP, EBP, ESI, EDI, EIP, REGISTER_COUNT };

/* From the stack pointer to the sigcontext, once a handler has returned. With SA_SIGINFO, three
 * arguments, a siginfo_t and the start of a ucontext_t come first; otherwise one argument. */
enum { PLAIN_CONTEXT_OFFSET = 4, INFO_CONTEXT_OFFSET = 12 + 128 + 20 };

static const char *const register_names[REGISTER_COUNT] = {"eax", "ecx", "edx", "ebx", "esp",
                                                           "ebp", "esi", "edi", "eip"};

static const x86_context saved_context = {
    (const uint8_t[REGISTER_COUNT]){11, 10, 9, 8, 7, 6, 5, 4, 14}, .trap_number = 12,
    .fault_address = 21};

/* `pop %eax; mov $SYS_sigreturn,%eax; int $0x80`, or `mov $SYS_rt_sigreturn,%eax; int $0x80`.
 * 0 for other code. */
static int32_t context_offset(space *process, uint64_t pc)
{
    if (X86_HAS_CODE(process, pc, "\x58\xb8\x77\0\0\0\xcd\x80"))
        return PLAIN_CONTEXT_OFFSET;
    return X86_HAS_CODE(process, pc, "\xb8\xad\0\0\0\xcd\x80") ? INFO_CONTEXT_OFFSET : 0;
}

static bool signal_return_row(space *process, uint64_t pc, cfi_row *row)
{
    int32_t offset = context_offset(process, pc);
    if (offset)
        x86_context_row(process->machine, &saved_context, offset, row);
    return offset != 0;
}

static bool signal_fetch_failed(space *process, const registers *frame)
{
    int32_t offset = context_offset(process, frame->pc);
    return offset &&
           x86_fetch_failed(process, &saved_context, frame->values[ESP] + (uint64_t)offset);
}

/* clang's tables leave a register in its slot once it is popped. With no red zone, a signal frame
 * may have overwritten that. */
static void correct_row(space *process, uint64_t start, uint64_t pc, bool is_exact, cfi_row *row)
{
    (void)process, (void)start, (void)pc;
    if (!is_exact || row->cfa.kind != CFI_IN_REGISTER || row->cfa.value != ESP)
        return;
    for (cfi_rule *saved = row->registers; saved < &row->registers[EIP]; saved++)
        if (saved->kind == CFI_AT_OFFSET && saved->value < -row->cfa_offset)
            *saved = (cfi_rule){.kind = CFI_SAME_VALUE};
}

const machine i386_machine = {
    .elf_machine = EM_386,
    .word_size = 4,
    .register_count = REGISTER_COUNT,
    .sp = ESP,
    .fp = EBP,
    .return_register = EIP,
    .preserved = 1 << EBX | 1 << EBP | 1 << ESI | 1 << EDI,
    .register_names = register_names,
    .call_before = x86_call_before,
    .find_frame_setup = x86_find_frame_setup,
    .is_frameless = x86_is_frameless,
    .pushes_in_stub = x86_pushes_in_stub,
    .signal_return_row = signal_return_row,
    .signal_fetch_failed = signal_fetch_failed,
    .correct_row = correct_row,
};

#ifdef __i386__

#include <ucontext.h>

extern const machine native_machine __attribute__((alias("i386_machine")));

registers registers_from_context(const void *ucontext)
{
    return x86_registers_from(&i386_machine, &saved_context,
                              &((const ucontext_t *)ucontext)->uc_mcontext);
}

/* No instruction reads the pc. */
__attribute__((naked)) static void address_after_call(void)
{
    __asm__("movl (%esp), %eax\n\tret");
}

__attribute__((noinline)) void
with_own_registers(void (*use)(const registers *frame, void *context), void *context)
{
    registers frame;
    memset(frame.values, 0, REGISTER_COUNT * sizeof *frame.values);
    frame.known = native_machine.preserved | 1 << ESP;
    frame.fetch_failed = false;
    uintptr_t pc;
    __asm__ volatile("movl %%ebx, 8*3(%1)\n\tmovl %%esp, 8*4(%1)\n\tmovl %%ebp, 8*5(%1)\n\t"
                     "movl %%esi, 8*6(%1)\n\tmovl %%edi, 8*7(%1)\n\tcall *%2\n\tnop"
                     : "=a"(pc)
                     : "c"(frame.values), "d"(address_after_call)
                     : "memory");
    frame.pc = pc;
    use(&frame, context);
    __asm__ volatile(""); /* the frame must outlast the call */
}

void enter_landing_pad(const registers *frame, void *exception)
{
    /* The stack pointer comes last: from then on, a signal may overwrite `frame`. */
    __asm__ volatile("movl 8*3(%0), %%ebx\n\tmovl 8*5(%0), %%ebp\n\tmovl 8*6(%0), %%esi\n\t"
                     "movl 8*7(%0), %%edi\n\tmovl 8*4(%0), %%esp\n\txorl %%edx, %%edx\n\tjmp *%1"
                     :
                     : "d"(frame->values), "c"((uintptr_t)frame->pc), "a"(exception)
                     : "memory");
    __builtin_unreachable();
}

#endif
