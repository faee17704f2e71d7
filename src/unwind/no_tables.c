#include "unwind/no_tables.h"

enum { MAX_FUNCTION_SIZE = 64 * 1024, MAX_ENTRY_CODE_SIZE = 128, MAX_PROLOGUE_SIZE = 64 };
enum { MAX_SCANNED_WORDS = 1024 };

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

static call_kind call_saved_at(const walker *walk, uint64_t slot, uint64_t *target)
{
    const machine *cpu = walk->space->machine;
    uint64_t word = 0;
    return walk->space->read(walk->space, slot, &word, cpu->word_size)
               ? cpu->call_before(walk->space, word, target)
               : CALL_NONE;
}

/* Whether the word on top of the stack is the return address of a call to this very function,
 * which has not touched the stack since. */
static bool is_frameless_leaf(const walker *walk)
{
    const machine *cpu = walk->space->machine;
    uint64_t start;
    return call_saved_at(walk, walk->registers.values[cpu->sp], &start) == CALL_DIRECT &&
           start >= function_floor(walk) && start <= walk->registers.pc &&
           cpu->is_frameless(walk->space, start, walk->registers.pc);
}

/* A function that sets up no frame pointer leaves an outer one in the register, and following that
 * would silently skip its caller. So where the code leaves a doubt, the frame must have been made
 * by a call to that set-up, or hold nothing that could be a return address. */
static bool owns_frame_pointer(const walker *walk, frame_setup setup)
{
    const machine *cpu = walk->space->machine;
    if (!setup.address)
        return false;
    uint64_t sp = walk->registers.values[cpu->sp], fp = walk->registers.values[cpu->fp], target;
    bool may_be_leaf =
        walk->where.address.is_exact && call_saved_at(walk, sp, &target) != CALL_NONE;
    if (!setup.may_have_ended && !may_be_leaf)
        return true;
    if (call_saved_at(walk, fp + cpu->word_size, &target) == CALL_DIRECT &&
        setup.address - target < MAX_PROLOGUE_SIZE)
        return true;
    if (fp - sp > (uint64_t)MAX_SCANNED_WORDS * cpu->word_size)
        return false;
    for (uint64_t slot = sp; slot < fp; slot += cpu->word_size)
        if (call_saved_at(walk, slot, &target) != CALL_NONE)
            return false;
    return true;
}

/* The loader's entry point runs the constructors of libraries, and has no tables. */
static bool is_entry_code(const walker *walk)
{
    const module *loaded = walk->where.module;
    return loaded && loaded->entry >= function_floor(walk) &&
           walk->registers.pc - loaded->entry < MAX_ENTRY_CODE_SIZE &&
           !walk->registers.values[walk->space->machine->fp];
}

static cfi_row *set_rules(walker *walk, uint8_t base, int words_below_return)
{
    const machine *cpu = walk->space->machine;
    cfi_row *row = &walk->rules.row;
    int32_t word = cpu->word_size;
    walk->rules.entry = (cfi_entry){.return_register = cpu->return_register};
    *row = (cfi_row){.cfa = {CFI_IN_REGISTER, base},
                     .cfa_offset = (int64_t)word * (words_below_return + 1)};
    row->registers[cpu->return_register] = (cfi_rule){CFI_AT_OFFSET, -word};
    return row;
}

static int words_pushed_since_call(const walker *walk)
{
    if (!walk->where.address.is_exact)
        return -1;
    if (walk->registers.fetch_failed || is_outside_code(walk) || is_frameless_leaf(walk))
        return 0;
    return walk->where.module
               ? walk->space->machine->pushes_in_stub(walk->space, walk->registers.pc)
               : -1;
}

frame_kind infer_frame_rules(walker *walk)
{
    const machine *cpu = walk->space->machine;
    int pushed = words_pushed_since_call(walk);
    if (pushed >= 0) {
        cfi_row *row = set_rules(walk, cpu->sp, pushed);
        for (unsigned number = 0; number < cpu->register_count; number++)
            if (cpu->preserved >> number & 1)
                row->registers[number].kind = CFI_SAME_VALUE;
        return FRAME_JUST_CALLED;
    }
    if (!register_is_known(&walk->registers, cpu->fp))
        return FRAME_UNKNOWN;
    if (owns_frame_pointer(
            walk, cpu->find_frame_setup(walk->space, function_floor(walk), walk->registers.pc))) {
        set_rules(walk, cpu->fp, 1)->registers[cpu->fp] =
            (cfi_rule){CFI_AT_OFFSET, -2 * cpu->word_size};
        return FRAME_WITH_POINTER;
    }
    return is_entry_code(walk) ? FRAME_OUTERMOST : FRAME_UNKNOWN;
}
