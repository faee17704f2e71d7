/* AArch64: its calls, stubs and signal frames. */
#include "base/startup.h"
#include "space/self.h"
#include "unwind/arch/aarch64_decode.h"
#include "unwind/arch/native.h"

#include <sys/auxv.h>
#include <ucontext.h>

/* A handler returns with a siginfo_t and then a ucontext_t on top of the stack. Its uc_mcontext
 * starts with the address of the last fault, and the registers follow. */
enum { CONTEXT_OFFSET = 128 + 176 };

/* The pc has no name, as every report lists it first. */
static const char *const register_names[MAX_REGISTERS] = {
    "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10",
    "x11", "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",
    "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "x30", "sp",  NULL,
    "v8",  "v9",  "v10", "v11", "v12", "v13", "v14", "v15"};

static bool has_code(space *process, uint64_t address, uint32_t mask, uint32_t expected)
{
    uint32_t instruction;
    return aarch64_read(process, address, &instruction) && (instruction & mask) == expected;
}

/* `mov x8, #SYS_rt_sigreturn; svc #0` */
static bool is_signal_return(space *process, uint64_t pc)
{
    return has_code(process, pc, UINT32_MAX, 0xd2801168) &&
           has_code(process, pc + INSTRUCTION, UINT32_MAX, 0xd4000001);
}

/* Where glibc's coroutines return to: `mov x0, x19; cbnz x0, setcontext`, after a nop or bti. */
static bool is_context_start(space *process, uint64_t address)
{
    return has_code(process, address, 0xffffff3f, 0xd503201f) &&
           has_code(process, address + INSTRUCTION, UINT32_MAX, 0xaa1303e0) &&
           has_code(process, address + 2 * (uint64_t)INSTRUCTION, 0xff80001f, 0xb5800000);
}

static call_kind call_before(space *process, uint64_t address, uint64_t *target)
{
    uint32_t call = 0;
    aarch64_read(process, address - INSTRUCTION, &call);
    bool is_direct = (call & 0xfc000000) == 0x94000000;   /* bl */
    bool is_indirect = (call & 0xfefff000) == 0xd63f0000; /* blr, blraa and the like */
    if (!is_direct && !is_indirect)
        return is_context_start(process, address) ? CALL_PLANTED : CALL_NONE;
    /* The function before the C library's own trampoline may end with a call. */
    if (is_signal_return(process, address))
        return CALL_NONE;
    *target = address - INSTRUCTION + (uint64_t)((int32_t)(call << 6) >> 4);
    return is_direct ? CALL_DIRECT : CALL_INDIRECT;
}

/* The instructions of the PLT and of a linker's veneers, which have x16 and x17 to themselves. */
static bool belongs_in_stub(uint32_t instruction)
{
    return (instruction & 0xfffff01f) == 0xd503201f || /* hints: nop, bti, autia1716 */
           (instruction & 0x9f00001e) == 0x90000010 || /* adrp */
           (instruction & 0xffc003fe) == 0xf9400210 || /* ldr from x16 */
           (instruction & 0xffc003ff) == 0x91000210;   /* add x16, x16 */
}

/* Only the first entry of the PLT, which leads to the loader, pushes anything. */
static int pushes_in_stub(space *process, uint64_t pc)
{
    enum { LONGEST_STUB = 6 * INSTRUCTION };
    const uint32_t push = 0xa9bf7bf0; /* stp x16, x30, [sp, #-16]! */
    uint32_t code = 0;
    uint64_t at = pc;
    while (at - pc < LONGEST_STUB && aarch64_read(process, at, &code) &&
           (belongs_in_stub(code) || code == push))
        at += INSTRUCTION;
    if ((code & 0xffffffdf) != 0xd61f0200) /* br x16, br x17 */
        return -1;
    at = pc - INSTRUCTION;
    while (pc - at < LONGEST_STUB && aarch64_read(process, at, &code) && belongs_in_stub(code))
        at -= INSTRUCTION;
    return code == push ? 2 : 0;
}

static bool signal_return_row(space *process, uint64_t pc, cfi_row *row)
{
    if (!is_signal_return(process, pc) && !is_signal_return(process, pc - INSTRUCTION))
        return false;
    *row = (cfi_row){.cfa = {CFI_IN_REGISTER, AARCH64_SP}, .cfa_offset = CONTEXT_OFFSET};
    for (int32_t number = 0; number <= AARCH64_PC; number++)
        row->registers[number] = (cfi_rule){CFI_AT_OFFSET, (1 + number) * WORD};
    return true;
}

static bool signal_fetch_failed(space *process, const registers *frame)
{
    uint64_t context = frame->values[AARCH64_SP] + CONTEXT_OFFSET, fault, pc;
    return process->read(process, context, &fault, WORD) &&
           process->read(process, context + (uint64_t)(1 + AARCH64_PC) * WORD, &pc, WORD) &&
           fault == pc;
}

static uint64_t strip_signature(space *process, uint64_t address)
{
    const uint64_t usual_mask = UINT64_MAX << 48;
    if (process == &self_space)
        return without_signature((uintptr_t)address);
    return address & ~(process->signature_mask ?: usual_mask);
}

#ifdef __aarch64__
/* The size of a frame that holds SVE vectors depends on their length, which `cntd x0` tells. */
static bool read_constant(space *process, uint64_t number, uint64_t *value)
{
    enum { VECTOR_GRANULES = 46 };
    if (number != VECTOR_GRANULES || process != &self_space ||
        !(auxiliary_value(AT_HWCAP) & HWCAP_SVE))
        return false;
    __asm__ volatile(".inst 0x04e0e3e0\n\tstr x0, %0" : "=m"(*value) : : "x0");
    return true;
}
#endif

const machine aarch64_machine = {
    .elf_machine = EM_AARCH64,
    .word_size = WORD,
    .register_count = MAX_REGISTERS,
    .sp = AARCH64_SP,
    .fp = AARCH64_FP,
    .return_register = AARCH64_PC,
    .link_register = AARCH64_LR,
    .preserved = AARCH64_PRESERVED,
    .register_names = register_names,
    .call_before = call_before,
    .find_frame_setup = aarch64_find_frame_setup,
    .is_frameless = aarch64_is_frameless,
    .pushes_in_stub = pushes_in_stub,
    .signal_return_row = signal_return_row,
    .signal_fetch_failed = signal_fetch_failed,
    .strip_signature = strip_signature,
    .correct_row = aarch64_correct_row,
#ifdef __aarch64__
    .read_constant = read_constant,
#endif
};

#ifdef __aarch64__

extern const machine native_machine __attribute__((alias("aarch64_machine")));

registers registers_from_context(const void *ucontext)
{
    const mcontext_t *saved = &((const ucontext_t *)ucontext)->uc_mcontext;
    registers frame = {.pc = saved->pc, .fetch_failed = saved->fault_address == saved->pc};
    for (unsigned number = 0; number <= AARCH64_LR; number++)
        register_set(&frame, number, saved->regs[number]);
    register_set(&frame, AARCH64_SP, saved->sp);
    register_set(&frame, AARCH64_PC, saved->pc);
    return frame;
}

/* With stp or ldp, and the address of a frame's values in x3. */
#define EACH_PRESERVED(operation)                                                  \
    ".macro pair a, b, at\n" operation " \\a, \\b, [x3, 8 * \\at]\n.endm\n"        \
    "pair x19, x20, 19; pair x21, x22, 21; pair x23, x24, 23; pair x25, x26, 25\n" \
    "pair x27, x28, 27; pair x29, x30, 29\n"                                       \
    "pair d8, d9, 33; pair d10, d11, 35; pair d12, d13, 37; pair d14, d15, 39\n.purgem pair\n"
_Static_assert(FIRST_FLOAT_COLUMN == 33, "as EACH_PRESERVED has it");

__attribute__((noinline)) void
with_own_registers(void (*use)(const registers *frame, void *context), void *context)
{
    registers frame;
    frame.known = AARCH64_PRESERVED | UINT64_C(1) << AARCH64_SP;
    frame.fetch_failed = false;
    register uint64_t *values __asm__("x3") = frame.values;
    __asm__ volatile(EACH_PRESERVED("stp") "mov %0, sp\n\tadr %1, 1f\n1:\tnop"
                     : "=r"(frame.values[AARCH64_SP]), "=r"(frame.pc)
                     : "r"(values)
                     : "memory");
    use(&frame, context);
    __asm__ volatile(""); /* the frame must outlast the call */
}

/* Hint 40 is chkfeat, which clears the bit if there is a guarded control stack. */
static bool has_shadow_stack(void)
{
    register uint64_t features __asm__("x16") = 1;
    __asm__ volatile("hint 40" : "+r"(features));
    return !features;
}

void enter_landing_pad(const registers *frame, void *exception)
{
    if (has_shadow_stack())
        return;
    register void *first __asm__("x0") = exception;
    register uint64_t selector __asm__("x1") = 0;
    register uint64_t pad __asm__("x2") = frame->pc;
    register const uint64_t *values __asm__("x3") = frame->values;
    /* The stack pointer comes last: from then on, a signal may overwrite `frame`. Unlike a branch,
     * a return needs no `bti` at the pad. */
    __asm__ volatile(EACH_PRESERVED("ldp") "ldr x3, [x3, 8 * 31]\n\tmov sp, x3\n\tret x2"
                     :
                     : "r"(first), "r"(selector), "r"(pad), "r"(values)
                     : "memory");
    __builtin_unreachable();
}

#endif
