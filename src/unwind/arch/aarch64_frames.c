/* Reads AArch64's prologues and epilogues. Encodings are from the Arm Architecture Reference
 * Manual, chapter C4. */
#include "unwind/arch/aarch64.h"

enum { WORD = 8, INSTRUCTION = 4, NO_COLUMN = -1, LONGEST_RUN = 64 * INSTRUCTION };

typedef enum operation {
    OTHER,
    STORE, /* to the stack */
    LOAD,
    SET_FP,       /* to the stack pointer plus `offset` */
    SET_CONSTANT, /* in register `first` */
    LOSE_SP,      /* it moves by an amount that the instruction does not hold */
    BRANCH,       /* if a condition holds */
    CALL,
    JUMP,
    RETURN,
    TRAP,
} operation;

typedef struct effect {
    operation kind;
    int64_t sp_change;
    int first, second; /* the columns of the registers that are stored or loaded */
    int64_t offset;    /* of `first`, from the stack pointer before the instruction */
} effect;

static uint32_t field(uint32_t code, int low, int width)
{
    return code >> low & ((1u << width) - 1);
}

static int64_t signed_field(uint32_t code, int low, int width)
{
    return (int32_t)(code << (32 - low - width)) >> (32 - width);
}

static operation flow_of(uint32_t code)
{
    if ((code & 0x7c000000) == 0x14000000)
        return code >> 31 ? CALL : JUMP;
    if ((code & 0xff000000) == 0x54000000 || (code & 0x7c000000) == 0x34000000)
        return BRANCH;
    if (code == 0xd65f03c0 || (code & 0xfffffbff) == 0xd65f0bff) /* ret, retaa, retab */
        return RETURN;
    if ((code & 0xfe000000) == 0xd6000000)
        return field(code, 21, 1) ? CALL : JUMP;
    return (code & 0xffe0001f) == 0xd4200000 || code >> 16 == 0 ? TRAP : OTHER; /* brk, udf */
}

/* Of a 64-bit register that a function keeps for its caller. */
static int column_of(uint32_t code, int low, bool is_64_bit)
{
    int number = (int)field(code, low, 5);
    if (field(code, 26, 1))
        return is_64_bit && number >= 8 && number < 16 ? FIRST_FLOAT_COLUMN + number - 8
                                                       : NO_COLUMN;
    return is_64_bit && number >= AARCH64_X19 && number <= AARCH64_LR ? number : NO_COLUMN;
}

/* Loads and stores that go through the stack pointer. */
static effect transfer_of(uint32_t code)
{
    effect result = {field(code, 22, 1) ? LOAD : STORE, 0, NO_COLUMN, NO_COLUMN, 0};
    uint32_t size_code = code >> 30;
    bool moves_sp = false, is_indexed_after = false;
    if ((code & 0x3a000000) == 0x28000000) { /* stp, ldp */
        int size = 4 << (field(code, 26, 1) ? size_code : size_code / 2);
        result.first = column_of(code, 0, size == WORD);
        result.second = column_of(code, 10, size == WORD);
        result.offset = signed_field(code, 15, 7) * size;
        moves_sp = field(code, 23, 1), is_indexed_after = !field(code, 24, 1);
    } else if ((code & 0x3b200400) == 0x38000400) { /* str, ldr, with write-back */
        result.first = column_of(code, 0, size_code == 3);
        result.offset = signed_field(code, 12, 9);
        moves_sp = true, is_indexed_after = !field(code, 11, 1);
    } else if ((code & 0xfb800000) == 0xf9000000) { /* str, ldr */
        result.first = column_of(code, 0, true);
        result.offset = (int64_t)field(code, 10, 12) * WORD;
    }
    result.sp_change = moves_sp ? result.offset : 0;
    result.offset = moves_sp && is_indexed_after ? 0 : result.offset;
    return result;
}

/* `constant` is the last SET_CONSTANT: gcc takes the size of a large frame from a register. */
static effect effect_of(uint32_t code, effect constant)
{
    uint32_t target = field(code, 0, 5);
    bool is_from_sp = field(code, 5, 5) == AARCH64_SP;
    int64_t sign = field(code, 30, 1) ? -1 : 1;
    if ((code & 0x0a000000) == 0x08000000 && is_from_sp)
        return transfer_of(code);
    if ((code & 0xffe00000) == 0xd2800000) /* movz */
        return (effect){SET_CONSTANT, .first = (int)target, .offset = field(code, 5, 16)};
    if ((code & 0xbf800000) == 0x91000000) { /* add, sub */
        int64_t amount = sign * (field(code, 10, 12) << (field(code, 22, 1) * 12));
        if (target == AARCH64_SP)
            return is_from_sp ? (effect){.sp_change = amount} : (effect){.kind = LOSE_SP};
        return (effect){target == AARCH64_FP && is_from_sp ? SET_FP : OTHER, .offset = amount};
    }
    if ((code & 0xbfe0ffff) == 0x8b2063ff && constant.kind == SET_CONSTANT &&
        (int)field(code, 16, 5) == constant.first)
        return (effect){.sp_change = sign * constant.offset};
    bool may_set_sp = (code & 0xbfe00000) == 0x8b200000 || /* add or sub a register */
                      (code & 0xff800000) == 0x92000000 || /* and */
                      (code & 0xffa0f800) == 0x04205000;   /* addvl, addpl */
    return (effect){.kind = may_set_sp && target == AARCH64_SP ? LOSE_SP : flow_of(code)};
}

static effect effect_at(space *process, uint64_t address)
{
    uint32_t code, before = 0;
    if (!aarch64_read(process, address, &code))
        return (effect){.kind = TRAP};
    effect found = effect_of(code, (effect){0});
    if (found.kind == LOSE_SP && aarch64_read(process, address - INSTRUCTION, &before))
        return effect_of(code, effect_of(before, (effect){0}));
    return found;
}

/* The start of the code that leads to `pc` with no branch. */
static uint64_t run_start(space *process, uint64_t floor, uint64_t pc)
{
    uint64_t at = pc;
    while (at > floor && pc - at < LONGEST_RUN &&
           effect_at(process, at - INSTRUCTION).kind < BRANCH)
        at -= INSTRUCTION;
    return at;
}

static void note_places(cfi_row *row, effect transfer, int64_t sp)
{
    const int columns[] = {transfer.first, transfer.second};
    for (int i = 0; i < 2; i++)
        if (columns[i] != NO_COLUMN && row->registers[columns[i]].kind == CFI_UNSPECIFIED)
            row->registers[columns[i]] =
                (cfi_rule){CFI_AT_OFFSET, (int32_t)(sp + transfer.offset) + i * WORD};
}

/* The rules at `pc`, if the code that leads there began with no frame. False if it made none. */
static bool follow_prologue(space *process, uint64_t floor, uint64_t pc, cfi_row *row)
{
    *row = (cfi_row){.cfa = {CFI_IN_REGISTER, AARCH64_SP}};
    int64_t sp = 0;
    for (uint64_t at = run_start(process, floor, pc); at < pc; at += INSTRUCTION) {
        effect next = effect_at(process, at);
        if (next.kind == LOSE_SP || next.sp_change > 0)
            return next.kind == LOSE_SP && row->cfa.value == AARCH64_FP;
        if (next.kind == STORE)
            note_places(row, next, sp);
        sp += next.sp_change;
        if (next.kind == SET_FP && row->registers[AARCH64_FP].value == sp + next.offset)
            row->cfa.value = AARCH64_FP;
        row->cfa_offset = row->cfa.value == AARCH64_FP ? -row->registers[AARCH64_FP].value : -sp;
    }
    return row->cfa_offset > 0;
}

static bool loads_return_address(effect transfer)
{
    return transfer.kind == LOAD && transfer.first == AARCH64_FP && transfer.second == AARCH64_LR;
}

/* Whether the code that leads to `pc` has taken back the caller's frame pointer. */
static bool is_in_epilogue(space *process, uint64_t floor, uint64_t pc)
{
    for (uint64_t at = run_start(process, floor, pc); at < pc; at += INSTRUCTION)
        if (loads_return_address(effect_at(process, at)))
            return true;
    return false;
}

/* The rules at `pc`, if the function goes straight on to return, or to make a tail call. */
static bool follow_epilogue(space *process, uint64_t floor, uint64_t pc, cfi_row *row)
{
    *row = (cfi_row){.cfa = {CFI_IN_REGISTER, AARCH64_SP}};
    effect next;
    for (uint64_t at = pc; (next = effect_at(process, at)).kind <= BRANCH; at += INSTRUCTION) {
        bool builds_frame = next.sp_change < 0 || next.kind == SET_FP ||
                            (next.kind == STORE && next.first != NO_COLUMN);
        if (builds_frame || next.kind == LOSE_SP || at - pc == LONGEST_RUN)
            return false;
        if (next.kind == LOAD && next.first != NO_COLUMN)
            row->registers[next.first].kind = CFI_UNSPECIFIED; /* the last load counts */
        if (next.kind == LOAD && next.second != NO_COLUMN)
            row->registers[next.second].kind = CFI_UNSPECIFIED;
        if (next.kind == LOAD)
            note_places(row, next, row->cfa_offset);
        row->cfa_offset += next.sp_change;
    }
    for (size_t i = 0; i < COUNT_OF(row->registers); i++)
        row->registers[i].value -= (int32_t)row->cfa_offset;
    return next.kind == RETURN || (next.kind == JUMP && is_in_epilogue(process, floor, pc));
}

/* The tables of glibc's _dl_runtime_resolve leave out the two words that the PLT has pushed. */
static bool follow_lazy_binding(space *process, uint64_t start, uint64_t pc, cfi_row *row)
{
    enum { PUSHED = 2 * WORD, SAVED = 208 };
    const uint32_t save = 0xa9b327e8; /* stp x8, x9, [sp, #-208]! */
    uint32_t code;
    if (!aarch64_read(process, start + INSTRUCTION, &code) || code != save)
        return false;
    effect next = effect_at(process, pc);
    *row = (cfi_row){.cfa = {CFI_IN_REGISTER, AARCH64_SP}};
    if (next.kind == JUMP)
        return true;
    row->cfa_offset =
        pc <= start + INSTRUCTION || next.sp_change == PUSHED ? PUSHED : PUSHED + SAVED;
    row->registers[AARCH64_LR] = (cfi_rule){CFI_AT_OFFSET, -WORD};
    return true;
}

/* Before version 15, clang describes a prologue only at its end, and an epilogue not at all. */
void aarch64_correct_row(space *process, uint64_t start, uint64_t pc, bool is_exact, cfi_row *row)
{
    bool is_in_doubt = is_exact || row->registers[AARCH64_LR].value > 0;
    if (!is_in_doubt || follow_lazy_binding(process, start, pc, row) || !is_exact)
        return;
    cfi_row seen;
    bool has_no_frame =
        row->cfa.kind == CFI_IN_REGISTER && row->cfa.value == AARCH64_SP && !row->cfa_offset;
    if (has_no_frame ? follow_prologue(process, start, pc, &seen)
                     : follow_epilogue(process, start, pc, &seen))
        *row = seen;
}

frame_setup aarch64_find_frame_setup(space *process, uint64_t floor, uint64_t pc)
{
    frame_setup setup = {0};
    if (is_in_epilogue(process, floor, pc))
        return setup;
    for (uint64_t at = pc - INSTRUCTION; at >= floor && at < pc; at -= INSTRUCTION) {
        uint32_t code;
        if (!aarch64_read(process, at, &code))
            break;
        effect found = effect_of(code, (effect){0});
        setup.may_have_ended |= found.kind >= RETURN || loads_return_address(found);
        if (found.kind != SET_FP)
            continue;
        cfi_row row;
        if (follow_prologue(process, floor, at + INSTRUCTION, &row) &&
            row.cfa.value == AARCH64_FP && row.registers[AARCH64_LR].value == WORD - row.cfa_offset)
            setup.address = at, setup.record_depth = (int32_t)row.cfa_offset;
        break;
    }
    return setup;
}

bool aarch64_is_frameless(space *process, uint64_t start, uint64_t pc)
{
    if (pc - start > 4 * (uint64_t)LONGEST_RUN)
        return false;
    for (uint64_t at = start; at < pc; at += INSTRUCTION) {
        effect next = effect_at(process, at);
        if (next.sp_change || next.kind == LOSE_SP || next.kind == CALL)
            return false;
    }
    return true;
}
