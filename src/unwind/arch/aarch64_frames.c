/* Learns the layout of an AArch64 frame from its function's prologue or epilogue. */
#include "unwind/arch/aarch64_decode.h"

enum { LONGEST_RUN = 64 * INSTRUCTION };

/* The start of the code that leads to `pc` with no branch. */
static uint64_t run_start(space *process, uint64_t floor, uint64_t pc)
{
    uint64_t at = pc;
    while (at > floor && pc - at < LONGEST_RUN &&
           aarch64_effect_at(process, at - INSTRUCTION).kind < BRANCH)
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
        effect next = aarch64_effect_at(process, at);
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
        if (loads_return_address(aarch64_effect_at(process, at)))
            return true;
    return false;
}

/* The rules at `pc`, if the function goes straight on to return, or to make a tail call. */
static bool follow_epilogue(space *process, uint64_t floor, uint64_t pc, cfi_row *row)
{
    *row = (cfi_row){.cfa = {CFI_IN_REGISTER, AARCH64_SP}};
    effect next;
    for (uint64_t at = pc; (next = aarch64_effect_at(process, at)).kind <= BRANCH;
         at += INSTRUCTION) {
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
    effect next = aarch64_effect_at(process, pc);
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
        effect found = aarch64_effect_at(process, at);
        if (found.kind == UNREADABLE)
            break;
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
        effect next = aarch64_effect_at(process, at);
        if (next.sp_change || next.kind == LOSE_SP || next.kind == CALL)
            return false;
    }
    return true;
}
