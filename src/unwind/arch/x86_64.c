/* x86-64: its registers (System V ABI, section 3.6.2), and what its instructions say about frames.
 */
#include "unwind/machine.h"

#include <stddef.h>
#include <ucontext.h>

enum { RBX = 3, RBP = 6, RSP = 7, R12 = 12, R13, R14, R15, RIP, REGISTER_COUNT };

enum {
    PAGE_FAULT_TRAP = 14,
    CALL_RELATIVE = 0xe8,
    JUMP_RELATIVE = 0xe9,
    CALL_INDIRECT_GROUP = 0xff,
    BREAKPOINT = 0xcc,
    RETURN = 0xc3,
    PUSH_RBP = 0x55,
    POP_RBP = 0x5d,
    LEAVE = 0xc9,
    MAX_CALL_SIZE = 7, /* without prefixes */
    CODE_CHUNK_SIZE = 256,
    MAX_PROLOGUE_SIZE =
        64, /* compilers schedule other instructions between the push and the move */
};

static const char *const register_names[REGISTER_COUNT] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi",
                                                           "rbp", "rsp", "r8",  "r9",  "r10", "r11",
                                                           "r12", "r13", "r14", "r15", "rip"};

/* The size of `call *operand`, from the two bytes after its opcode; 0 for another instruction. */
static size_t indirect_call_size(uint8_t modrm, uint8_t sib)
{
    unsigned mode = modrm >> 6, base = modrm & 7;
    if ((modrm >> 3 & 7) != 2)
        return 0;
    if (mode == 3)
        return 2;
    bool has_sib = base == 4;
    bool has_long_offset = mode == 2 || (mode == 0 && (has_sib ? sib & 7 : base) == 5);
    return 2u + has_sib + (has_long_offset ? 4 : mode);
}

static bool contains(const uint8_t *code, size_t size, const char *instruction)
{
    return memmem(code, size, instruction, strlen(instruction)) != NULL;
}

/* glibc's __start_context begins with `mov %rbx,%rsp`, after an endbr64 if it has one. */
static bool is_context_start(space *process, uint64_t address)
{
    uint8_t code[7];
    return process->read(process, address, code, sizeof code) &&
           (memcmp(code, "\x48\x89\xdc", 3) == 0 ||
            memcmp(code, "\xf3\x0f\x1e\xfa\x48\x89\xdc", 7) == 0);
}

static call_kind call_before(space *process, uint64_t address, uint64_t *target)
{
    uint8_t code[MAX_CALL_SIZE + 1] = {0};
    uint8_t *end = code + MAX_CALL_SIZE;
    /* Generated code may start right after an unreadable page. */
    size_t size =
        address % 4096 >= 2 && address % 4096 < MAX_CALL_SIZE ? address % 4096 : MAX_CALL_SIZE;
    if (!process->read(process, address - MAX_CALL_SIZE, code, MAX_CALL_SIZE) &&
        !process->read(process, address - size, end - size, size))
        return CALL_NONE;
    if (end[-5] == CALL_RELATIVE) {
        int32_t distance;
        memcpy(&distance, end - sizeof distance, sizeof distance);
        *target = address + (uint64_t)distance;
        return CALL_DIRECT;
    }
    for (size = 2; size <= MAX_CALL_SIZE; size++) {
        const uint8_t *first = end - size;
        if ((first[0] == CALL_INDIRECT_GROUP || first[0] == BREAKPOINT) &&
            indirect_call_size(first[1], first[2]) == size)
            return CALL_INDIRECT;
    }
    /* A debugger's breakpoint on a direct call, as opposed to padding between functions. */
    if (end[-5] == BREAKPOINT && (end[-1] != BREAKPOINT || end[-2] != BREAKPOINT))
        return CALL_INDIRECT;
    return is_context_start(process, address) ? CALL_PLANTED : CALL_NONE;
}

static bool is_frame_pointer_move(const uint8_t *code)
{
    return memcmp(code, "\x48\x89\xe5", 3) == 0 || memcmp(code, "\x48\x8b\xec", 3) == 0;
}

/* Reads up to `capacity` bytes that end at `end`, no lower than `floor` or an unreadable page. */
static size_t read_code_before(space *process, uint64_t floor, uint64_t end, uint8_t *code,
                               size_t capacity)
{
    size_t size = end - floor < capacity ? (size_t)(end - floor) : capacity;
    if (process->read(process, end - size, code, size))
        return size;
    size_t in_page = (size_t)((end - 1) % 4096 + 1);
    return in_page < size && process->read(process, end - in_page, code, in_page) ? in_page : 0;
}

static bool is_epilogue(const uint8_t *code)
{
    return (code[0] == POP_RBP || code[0] == LEAVE) &&
           (code[1] == RETURN || code[1] == JUMP_RELATIVE);
}

static frame_setup find_frame_setup(space *process, uint64_t floor, uint64_t pc)
{
    uint8_t code[CODE_CHUNK_SIZE + MAX_PROLOGUE_SIZE];
    /* At the last instruction, the caller's frame pointer is back in the register. */
    if (process->read(process, pc - 1, code, 2) && is_epilogue(code))
        return (frame_setup){0};
    bool may_have_ended = false;
    for (uint64_t end = pc; end > floor; end -= CODE_CHUNK_SIZE) {
        size_t size = read_code_before(process, floor, end, code, sizeof code);
        for (size_t at = size < 3 ? 0 : size - 3; at > 0; at--) {
            size_t before = at < MAX_PROLOGUE_SIZE ? at : MAX_PROLOGUE_SIZE;
            may_have_ended |= is_epilogue(code + at + 1);
            if (is_frame_pointer_move(code + at) && memchr(code + at - before, PUSH_RBP, before))
                return (frame_setup){end - size + at, may_have_ended};
        }
        if (size < sizeof code)
            break;
    }
    return (frame_setup){0};
}

/* A stub jumps straight to its function or, to have that bound, to the loader with two words
 * pushed. Following it forwards tells which, and how many of the pushes are still to come. */
static int pushes_in_stub(space *process, uint64_t pc)
{
    static const struct {
        const char *start;
        uint8_t size, pushes;
    } steps[] = {
        {"\xf3\x0f\x1e\xfa", 4, 0}, /* endbr64 */
        {"\xf2", 1, 0},             /* bnd */
        {"\x41\xbb", 6, 0},         /* mov $n, %r11d */
        {"\x41\x53", 2, 1},         /* push %r11 */
        {"\x68", 5, 1},             /* push $n */
        {"\xff\x35", 6, 1},         /* push n(%rip) */
        {"\xe9", 5, 0},             /* jmp n */
    };
    int to_come = 0;
    uint8_t code[8];
    for (size_t done = 0;
         done < COUNT_OF(steps) + 1 && process->read(process, pc, code, sizeof code); done++) {
        if (memcmp(code, "\xff\x25", 2) == 0) { /* jmp *n(%rip) */
            bool has_before = process->read(process, pc - 7, code, 7);
            const uint8_t *push = code + (code[6] != 0xf2 || code[0] != 0xff);
            return (has_before && memcmp(push, "\xff\x35", 2) == 0 ? 2 : 0) - to_come;
        }
        size_t i = 0;
        while (i < COUNT_OF(steps) && memcmp(code, steps[i].start, strlen(steps[i].start)) != 0)
            i++;
        if (i == COUNT_OF(steps))
            break;
        int32_t distance;
        memcpy(&distance, code + 1, sizeof distance);
        pc += steps[i].size + (uint64_t)(code[0] == JUMP_RELATIVE ? distance : 0);
        to_come += steps[i].pushes;
    }
    return -1;
}

/* A push would have put a register's value on top of the stack, so only code that moves the stack
 * pointer without writing can leave a stale return address there. */
static bool is_frameless(space *process, uint64_t start, uint64_t pc)
{
    uint8_t code[CODE_CHUNK_SIZE];
    size_t size = (size_t)(pc - start);
    return size == 0 ||
           (pc - start <= sizeof code && process->read(process, start, code, size) &&
            !contains(code, size, "\x48\x83\xec") && !contains(code, size, "\x48\x81\xec") &&
            !contains(code, size, "\x48\x89\xe5"));
}

static bool is_failed_fetch(const greg_t *saved)
{
    return saved[REG_TRAPNO] == PAGE_FAULT_TRAP && saved[REG_CR2] == saved[REG_RIP];
}

/* A handler returns with its ucontext_t on top of the stack. */
static bool signal_fetch_failed(space *process, uint64_t sp)
{
    gregset_t saved;
    return process->read(process, sp + offsetof(ucontext_t, uc_mcontext.gregs), saved,
                         sizeof saved) &&
           is_failed_fetch(saved);
}

const machine native_machine = {
    .elf_machine = EM_X86_64,
    .word_size = 8,
    .register_count = REGISTER_COUNT,
    .sp = RSP,
    .fp = RBP,
    .return_register = RIP,
    .preserved = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .register_names = register_names,
    .call_before = call_before,
    .find_frame_setup = find_frame_setup,
    .is_frameless = is_frameless,
    .pushes_in_stub = pushes_in_stub,
    .signal_fetch_failed = signal_fetch_failed,
};

registers registers_from_context(const void *ucontext)
{
    static const uint8_t places[REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    const greg_t *saved = ((const ucontext_t *)ucontext)->uc_mcontext.gregs;
    registers frame = {.pc = (uint64_t)saved[REG_RIP], .fetch_failed = is_failed_fetch(saved)};
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        register_set(&frame, number, (uint64_t)saved[places[number]]);
    return frame;
}

__attribute__((noinline)) void
with_own_registers(void (*use)(const registers *frame, void *context), void *context)
{
    registers frame = {.known = native_machine.preserved | 1 << RSP};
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
