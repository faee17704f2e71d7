#include "values/arch/x86.h"

#include "base/cursor.h"
#include "elf/elf.h"
#include "io/memory.h"

enum {
    FIRST_XMM_64 = 17,
    FIRST_X87_64 = 33,
    FIRST_X87_32 = 11,
    FIRST_XMM_32 = 21,
    X87_COUNT = 8,

    /* The standard layout of XSAVE's area, which begins with FXSAVE's. */
    X87_OFFSET = 32,
    XMM_OFFSET = 160,
    YMM_HIGH_OFFSET = 576,
    SLOT_SIZE = 16,
};

enum {
    JUMP_NEAR = 0xe9,
    JUMP_SHORT = 0xeb,
    JUMP_SHORT_IF = 0x70, /* and a condition, as the next */
    JUMP_NEAR_IF = 0x80,  /* after TWO_BYTE_OPCODE */
    TWO_BYTE_OPCODE = 0x0f,
    INDIRECT_GROUP = 0xff,
    CALL_THROUGH_SLOT = 0x15,
    JUMP_THROUGH_SLOT = 0x25,
    JUMP_THROUGH_EBX = 0xa3,
    BND_PREFIX = 0xf2,
    LONGEST_JUMP = 6,
};

bool is_x87_register(const machine *cpu, uint64_t number)
{
    return number - (cpu->word_size == 8 ? FIRST_X87_64 : FIRST_X87_32) < X87_COUNT;
}

/* Microsoft's convention (ms_abi) preserves %xmm6 and up. The x87's numbers shift with its stack.
 */
bool is_scratch_register(const machine *cpu, uint64_t number)
{
    if (number < cpu->return_register)
        return number != cpu->sp && !(cpu->preserved >> number & 1);
    return cpu->word_size == 8 ? number - FIRST_XMM_64 < 6 : number - FIRST_XMM_32 < 8;
}

bytes vector_register(const machine *cpu, bytes state, uint64_t number, arena *memory)
{
    bool is_64_bit = cpu->word_size == 8;
    if (is_x87_register(cpu, number)) {
        uint64_t index = number - (is_64_bit ? FIRST_X87_64 : FIRST_X87_32);
        return bytes_slice(state, X87_OFFSET + index * SLOT_SIZE, SLOT_SIZE);
    }
    uint64_t index = number - (is_64_bit ? FIRST_XMM_64 : FIRST_XMM_32);
    if (index >= (is_64_bit ? 16 : 8))
        return (bytes){0};
    bytes low = bytes_slice(state, XMM_OFFSET + index * SLOT_SIZE, SLOT_SIZE);
    bytes high = bytes_slice(state, YMM_HIGH_OFFSET + index * SLOT_SIZE, SLOT_SIZE);
    if (!low.size || !high.size)
        return low;
    uint8_t *whole = allocated(arena_alloc(memory, low.size + high.size));
    memcpy(mempcpy(whole, low.data, low.size), high.data, high.size);
    return (bytes){whole, low.size + high.size};
}

bytes x87_as_size(bytes content, uint64_t size, arena *memory)
{
    long double number;
    if (content.size < sizeof number)
        return (bytes){0};
    if (size != sizeof(float) && size != sizeof(double))
        return content;
    memcpy(&number, content.data, sizeof number);
    float single = (float)number;
    double twice = (double)number;
    const void *narrow = size == sizeof single ? (void *)&single : (void *)&twice;
    return (bytes){allocated(arena_copy(memory, narrow, size)), size};
}

static bool is_program(const elf_file *elf)
{
    Elf64_Shdr dynamic = elf_section_of_type(elf, SHT_DYNAMIC);
    cursor in = cursor_at(elf_section_content(elf, &dynamic), 0);
    while (elf->type != ET_EXEC && cursor_left(&in)) {
        uint64_t tag = cursor_word(&in, elf->is_64_bit), flags = cursor_word(&in, elf->is_64_bit);
        if (tag == DT_FLAGS_1)
            return flags & DF_1_PIE;
    }
    return elf->type == ET_EXEC;
}

/* The program's block ends at the thread pointer, but for its alignment. */
bool thread_local_block(module *loaded, uint64_t thread_pointer, uint64_t *start)
{
    const elf_file *elf = binary_elf(module_binary(loaded));
    for (size_t index = 0; thread_pointer && index < elf->segment_count; index++) {
        Elf64_Phdr segment = elf_segment(elf, index);
        if (segment.p_type == PT_TLS) {
            uint64_t padding = -(segment.p_vaddr + segment.p_memsz) & ((segment.p_align ?: 1) - 1);
            *start = thread_pointer - segment.p_memsz - padding;
            return is_program(elf);
        }
    }
    return false;
}

static uint64_t distance_at(const uint8_t *code)
{
    int32_t distance;
    memcpy(&distance, code, sizeof distance);
    return (uint64_t)(int64_t)distance;
}

static uint64_t word_at(space *process, uint64_t address)
{
    uint64_t word = 0;
    return process->read(process, address, &word, process->machine->word_size) ? word : 0;
}

static bool is_in_section(module *loaded, uint64_t address, const char *prefix)
{
    const elf_file *elf = binary_elf(module_binary(loaded));
    Elf64_Shdr section = elf_section(elf, elf_section_around(elf, address - loaded->bias));
    return strncmp(elf_section_name(elf, &section), prefix, strlen(prefix)) == 0;
}

/* Only a slot of the GOT is sure to hold what it held at the call. */
static uint64_t linked_in_slot(module *loaded, uint64_t slot)
{
    return is_in_section(loaded, slot, ".got") ? word_at(loaded->space, slot) : 0;
}

/* `code` is a call or jump through memory, and ends at `end`. */
static uint64_t slot_of(const module *loaded, const uint8_t *code, uint64_t end)
{
    uint64_t distance = distance_at(code + 2);
    return loaded->space->machine->word_size == 8 ? end + distance : (uint32_t)distance;
}

static uint64_t past_plt(module *loaded, uint64_t target)
{
    enum { ENDBR_SIZE = 4 };
    uint8_t stub[ENDBR_SIZE + 1 + LONGEST_JUMP];
    if (!module_has_code_at(loaded, target))
        return 0;
    if (!is_in_section(loaded, target, ".plt") && !is_in_section(loaded, target, ".iplt"))
        return target;
    if (!loaded->space->read(loaded->space, target, stub, sizeof stub))
        return 0;
    const uint8_t *code = stub + (memcmp(stub, "\xf3\x0f\x1e", 3) == 0 ? ENDBR_SIZE : 0);
    code += *code == BND_PREFIX;
    if (code[0] == INDIRECT_GROUP && code[1] == JUMP_THROUGH_SLOT)
        return linked_in_slot(loaded,
                              slot_of(loaded, code, target + (size_t)(code - stub) + LONGEST_JUMP));
    const elf_file *elf = binary_elf(module_binary(loaded));
    uint64_t got =
        elf_section_named(elf, ".got.plt").sh_addr ?: elf_section_named(elf, ".got").sh_addr;
    if (code[0] == INDIRECT_GROUP && code[1] == JUMP_THROUGH_EBX)
        return linked_in_slot(loaded, loaded->bias + got + distance_at(code + 2));
    return 0;
}

uint64_t call_target_before(module *loaded, uint64_t end)
{
    space *process = loaded->space;
    uint64_t target;
    if (process->machine->call_before(process, end, &target) == CALL_DIRECT)
        return past_plt(loaded, target);
    uint8_t code[LONGEST_JUMP];
    bool is_through_slot = process->read(process, end - sizeof code, code, sizeof code) &&
                           code[0] == INDIRECT_GROUP && code[1] == CALL_THROUGH_SLOT;
    return is_through_slot ? linked_in_slot(loaded, slot_of(loaded, code, end)) : 0;
}

uint64_t jump_target_at(module *loaded, uint64_t start, uint64_t *end)
{
    uint8_t code[LONGEST_JUMP];
    if (!loaded->space->read(loaded->space, start, code, sizeof code))
        return 0;
    if (code[0] == JUMP_SHORT || (code[0] & 0xf0) == JUMP_SHORT_IF) {
        *end = start + 2;
        return past_plt(loaded, *end + (uint64_t)(int64_t)(int8_t)code[1]);
    }
    if (code[0] == JUMP_NEAR) {
        *end = start + 5;
        return past_plt(loaded, *end + distance_at(code + 1));
    }
    *end = start + LONGEST_JUMP;
    if (code[0] == TWO_BYTE_OPCODE && (code[1] & 0xf0) == JUMP_NEAR_IF)
        return past_plt(loaded, *end + distance_at(code + 2));
    if (code[0] == INDIRECT_GROUP && code[1] == JUMP_THROUGH_SLOT)
        return linked_in_slot(loaded, slot_of(loaded, code, *end));
    return 0;
}

uint64_t jump_target_before(module *loaded, uint64_t end)
{
    /* The linker turns a jump through the GOT into a direct one and a `nop`. */
    static const uint8_t sizes[] = {LONGEST_JUMP, 5, 2};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        uint64_t found_end, target = jump_target_at(loaded, end - sizes[i], &found_end);
        if (target && (found_end == end || (sizes[i] == LONGEST_JUMP && found_end == end - 1)))
            return target;
    }
    return 0;
}
