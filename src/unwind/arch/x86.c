#include "unwind/arch/x86.h"

enum {
    REX_W = 0x48, /* makes an instruction work on 64 bits */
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
    MAX_PATTERN_SIZE = 16,
    /* Compilers schedule other instructions between the push and the move. */
    MAX_PROLOGUE_SIZE = 64,
};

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

static bool is_64_bit(const space *process)
{
    return process->machine->word_size == sizeof(uint64_t);
}

bool x86_has_code(space *process, uint64_t address, const char *code, size_t size)
{
    uint8_t found[MAX_PATTERN_SIZE];
    return size <= sizeof found && process->read(process, address, found, size) &&
           memcmp(found, code, size) == 0;
}

/* Where glibc's coroutines return to: `mov %rbx,%rsp`, after an endbr64 if it has one, or
 * `lea (%esp,%ebx,4),%esp`. */
static bool is_context_start(space *process, uint64_t address)
{
    if (!is_64_bit(process))
        return X86_HAS_CODE(process, address, "\x8d\x24\x9c");
    return X86_HAS_CODE(process, address, "\x48\x89\xdc") ||
           X86_HAS_CODE(process, address, "\xf3\x0f\x1e\xfa\x48\x89\xdc");
}

call_kind x86_call_before(space *process, uint64_t address, uint64_t *target)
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

/* Whether `code` holds, from `at` on, these two bytes of an instruction on whole registers. */
static bool is_word_operation(const space *process, const uint8_t *code, size_t at,
                              const char *operation)
{
    return memcmp(code + at, operation, 2) == 0 &&
           (!is_64_bit(process) || (at > 0 && code[at - 1] == REX_W));
}

static bool is_frame_pointer_move(const space *process, const uint8_t *code, size_t at)
{
    return is_word_operation(process, code, at, "\x89\xe5") ||
           is_word_operation(process, code, at, "\x8b\xec");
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

frame_setup x86_find_frame_setup(space *process, uint64_t floor, uint64_t pc)
{
    uint8_t code[CODE_CHUNK_SIZE + MAX_PROLOGUE_SIZE];
    /* At the last instruction, the caller's frame pointer is back in the register. */
    if (process->read(process, pc - 1, code, 2) && is_epilogue(code))
        return (frame_setup){0};
    bool may_have_ended = false;
    for (uint64_t end = pc; end > floor; end -= CODE_CHUNK_SIZE) {
        size_t size = read_code_before(process, floor, end, code, sizeof code);
        for (size_t at = size < 2 ? 0 : size - 2; at > 0; at--) {
            size_t before = at < MAX_PROLOGUE_SIZE ? at : MAX_PROLOGUE_SIZE;
            may_have_ended |= is_epilogue(code + at);
            if (is_frame_pointer_move(process, code, at) &&
                memchr(code + at - before, PUSH_RBP, before))
                return (frame_setup){end - size + at - is_64_bit(process), may_have_ended,
                                     2 * process->machine->word_size};
        }
        if (size < sizeof code)
            break;
    }
    return (frame_setup){0};
}

/* How many words a stub has pushed when it leaves by the jump at `pc`; -1 for another instruction.
 * The operand is relative to %rip, or on 32-bit x86 to %ebx or %ecx. */
static int pushes_at_last_jump(space *process, uint64_t pc, const uint8_t *code)
{
    if (!is_64_bit(process) && memcmp(code, "\xff\x61\x04", 3) == 0)
        return 2;
    if (code[0] != 0xff || (code[1] != 0x25 && (is_64_bit(process) || code[1] != 0xa3)))
        return -1;
    uint8_t before[7];
    if (!process->read(process, pc - sizeof before, before, sizeof before))
        return 0;
    const uint8_t *push = before + (before[6] != 0xf2 || before[0] != 0xff);
    return push[0] == 0xff && (push[1] == 0x35 || push[1] == 0xb3) ? 2 : 0;
}

/* A stub jumps straight to its function or, to have that bound, to the loader with two words
 * pushed. Following it forwards tells which, and how many of the pushes are still to come. */
int x86_pushes_in_stub(space *process, uint64_t pc)
{
    enum { LONGEST_STUB = 8 };
    static const struct {
        const char *start;
        uint8_t size, pushes;
    } steps[] = {
        {"\xf3\x0f\x1e", 4, 0}, /* endbr64, endbr32 */
        {"\xf2", 1, 0},         /* bnd */
        {"\x41\xbb", 6, 0},     /* mov $n, %r11d */
        {"\xb9", 5, 0},         /* mov $n, %ecx */
        {"\x8d\x8b", 6, 0},     /* lea n(%ebx), %ecx */
        {"\x41\x53", 2, 1},     /* push %r11 */
        {"\x51", 1, 1},         /* push %ecx */
        {"\x68", 5, 1},         /* push $n */
        {"\xff\x35", 6, 1},     /* push n(%rip) */
        {"\xff\xb3", 6, 1},     /* push n(%ebx) */
        {"\xff\x31", 2, 1},     /* push (%ecx) */
        {"\xe9", 5, 0},         /* jmp n */
    };
    int to_come = 0;
    uint8_t code[8];
    for (int done = 0; done < LONGEST_STUB && process->read(process, pc, code, sizeof code);
         done++) {
        int in_all = pushes_at_last_jump(process, pc, code);
        if (in_all >= 0)
            return in_all - to_come;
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
bool x86_is_frameless(space *process, uint64_t start, uint64_t pc)
{
    uint8_t code[CODE_CHUNK_SIZE];
    size_t size = (size_t)(pc - start);
    if (pc - start > sizeof code || (size && !process->read(process, start, code, size)))
        return false;
    for (size_t at = 0; at + 2 <= size; at++)
        if (is_word_operation(process, code, at, "\x83\xec") ||
            is_word_operation(process, code, at, "\x81\xec") ||
            is_frame_pointer_move(process, code, at))
            return false;
    return true;
}

void x86_context_row(const machine *cpu, const x86_context *layout, int32_t offset, cfi_row *row)
{
    *row = (cfi_row){.cfa = {CFI_IN_REGISTER, cpu->sp}, .cfa_offset = offset};
    for (unsigned number = 0; number < cpu->register_count; number++)
        row->registers[number] = (cfi_rule){CFI_AT_OFFSET, layout->places[number] * cpu->word_size};
}

static bool read_saved(space *process, uint64_t context, uint64_t place, uint64_t *value)
{
    size_t word = process->machine->word_size;
    *value = 0;
    return process->read(process, context + place * word, value, word);
}

bool x86_fetch_failed(space *process, const x86_context *layout, uint64_t address)
{
    uint64_t trap, fault, pc;
    return read_saved(process, address, layout->trap_number, &trap) && trap == X86_PAGE_FAULT &&
           read_saved(process, address, layout->fault_address, &fault) &&
           read_saved(process, address, layout->places[process->machine->return_register], &pc) &&
           fault == pc;
}
