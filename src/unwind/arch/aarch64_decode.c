/* Encodings are from the Arm Architecture Reference Manual, chapter C4. */
#include "unwind/arch/aarch64_decode.h"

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

effect aarch64_effect_at(space *process, uint64_t address)
{
    uint32_t code, before = 0;
    if (!aarch64_read(process, address, &code))
        return (effect){.kind = UNREADABLE};
    effect found = effect_of(code, (effect){0});
    if (found.kind == LOSE_SP && aarch64_read(process, address - INSTRUCTION, &before))
        return effect_of(code, effect_of(before, (effect){0}));
    return found;
}
