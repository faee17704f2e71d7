#include "unwind/no_tables.h"

enum { MAX_FUNCTION_SIZE = 64 * 1024, MAX_ENTRY_CODE_SIZE = 128 };

/* The lowest address at which the frame's function can start. */
static uint64_t function_floor(const walker *walk)
{
    uint64_t pc = walk->registers.pc;
    uint64_t floor = pc > MAX_FUNCTION_SIZE ? pc - MAX_FUNCTION_SIZE : 0;
    if (walk->where.module && walk->where.module->code_start > floor)
        floor = walk->where.module->code_start;
    return walk->rules.covered_end > floor ? walk->rules.covered_end : floor;
}

static bool is_outside_code(const walker *walk)
{
    uint8_t instruction;
    if (walk->where.module)
        return !module_has_code_at(walk->where.module, walk->registers.pc);
    return !walk->space->read(walk->space, walk->registers.pc, &instruction, 1);
}

/* Whether the word on top of the stack is the return address of a call to this very function,
 * which has not touched the stack since. */
static bool is_frameless_leaf(const walker *walk)
{
    const machine *cpu = walk->space->machine;
    uint64_t top = 0, start;
    return walk->space->read(walk->space, walk->registers.values[cpu->sp], &top, cpu->word_size) &&
           cpu->call_before(walk->space, top, &start) == CALL_DIRECT &&
           start >= function_floor(walk) && start <= walk->registers.pc &&
           cpu->is_frameless(walk->space, start, walk->registers.pc);
}

/* The loader's entry point runs the constructors of libraries, and has no tables. */
static bool is_entry_code(const walker *walk)
{
    const module *loaded = walk->where.module;
    return loaded && loaded->entry >= function_floor(walk) &&
           walk->registers.pc - loaded->entry < MAX_ENTRY_CODE_SIZE &&
           !walk->registers.values[walk->space->machine->fp];
}

static frame_kind set_rules(walker *walk, frame_kind kind)
{
    const machine *cpu = walk->space->machine;
    cfi_row *row = &walk->rules.row;
    int32_t word = cpu->word_size;
    walk->rules.entry = (cfi_entry){.return_register = cpu->return_register};
    *row = (cfi_row){.cfa = {CFI_IN_REGISTER, cpu->sp}, .cfa_offset = word};
    row->registers[cpu->return_register] = (cfi_rule){CFI_AT_OFFSET, -word};
    if (kind == FRAME_WITH_POINTER) {
        row->cfa.value = cpu->fp;
        row->cfa_offset += word;
        row->registers[cpu->fp] = (cfi_rule){CFI_AT_OFFSET, -2 * word};
        return kind;
    }
    for (unsigned number = 0; number < cpu->register_count; number++)
        if (cpu->preserved >> number & 1)
            row->registers[number].kind = CFI_SAME_VALUE;
    return kind;
}

frame_kind infer_frame_rules(walker *walk)
{
    const machine *cpu = walk->space->machine;
    if (walk->where.address.is_exact &&
        (walk->registers.fetch_failed || is_outside_code(walk) || is_frameless_leaf(walk)))
        return set_rules(walk, FRAME_JUST_CALLED);
    if (!register_is_known(&walk->registers, cpu->fp))
        return FRAME_UNKNOWN;
    /* A function that sets up no frame pointer leaves an outer one in the register; following that
     * would silently skip its caller. */
    if (cpu->has_frame_pointer(walk->space, function_floor(walk), walk->registers.pc))
        return set_rules(walk, FRAME_WITH_POINTER);
    return is_entry_code(walk) ? FRAME_OUTERMOST : FRAME_UNKNOWN;
}
