/* By the opcode maps of Intel's manual, volume 2, appendix A. */
#include "unwind/arch/x86_64_decode.h"

#include "base/cursor.h"

/* What follows each opcode: nothing (.), a ModRM operand (m), an immediate of one byte (b), two
 * (w), four (d), eight (q), of the operand's size (v) or of that but at most four (z), ModRM and
 * such an immediate (B, Z), or that only for `test` (t, T). A prefix is p, and x is no opcode. */
static const char plain_map[] = "mmmmbzxxmmmmbzxx"
                                "mmmmbzxxmmmmbzxx"
                                "mmmmbzpxmmmmbzpx"
                                "mmmmbzpxmmmmbzpx"
                                "pppppppppppppppp"
                                "................"
                                "xxxmppppzZbB...."
                                "bbbbbbbbbbbbbbbb"
                                "BZxBmmmmmmmmmmmm"
                                "..........x....."
                                "qqqq....bz......"
                                "bbbbbbbbvvvvvvvv"
                                "BBw.xxBZx.xx.bxx"
                                "mmmmxxx.mmmmmmmm"
                                "bbbbbbbbddxb...."
                                "pxpp..tT......mm";
static const char escaped_map[] = "mmmmx.xxxxx.xm.x"
                                  "mmmmmmmmmmmmmmmm"
                                  "mmmmxxxxmmmmmmmm"
                                  "....xxxxxxxxxxxx"
                                  "mmmmmmmmmmmmmmmm"
                                  "mmmmmmmmmmmmmmmm"
                                  "mmmmmmmmmmmmmmmm"
                                  "BBBBmmm.mmmmmmmm"
                                  "dddddddddddddddd"
                                  "mmmmmmmmmmmmmmmm"
                                  "xx.mBmxxxxxmBmmm"
                                  "mmmmmmmmmxBmmmmm"
                                  "mmBmBBBm........"
                                  "mmmmmmmmmmmmmmmm"
                                  "mmmmmmmmmmmmmmmm"
                                  "mmmmmmmmmmmmmmmx";

enum { PLAIN, ESCAPED, ESCAPED_38, ESCAPED_3A }; /* maps, as VEX and EVEX number them */
enum { REX_B = 1, REX_R = 4, REX_W = 8, NO_REGISTER = -1, RIP = 16 };

typedef struct encoding {
    uint8_t map, opcode, rex;
    bool is_16_bit, is_vector;
    int reg;          /* ModRM's register; its low bits may be more of the opcode */
    int direct, base; /* the other operand is that register, or `offset` past this one */
    int64_t offset, immediate;
} encoding;

static void read_opcode(cursor *code, encoding *form)
{
    uint8_t byte;
    while (plain_map[byte = cursor_u8(code)] == 'p') {
        form->is_16_bit |= byte == 0x66;
        form->rex = byte >> 4 == 4 ? byte : 0;
    }
    form->is_vector = byte == 0xc4 || byte == 0xc5 || byte == 0x62;
    if (form->is_vector) {
        uint8_t map = cursor_u8(code) & 7;
        form->map = byte == 0xc5 ? ESCAPED : map;
        cursor_skip(code, byte == 0xc5 ? 0 : byte == 0xc4 ? 1 : 2);
        byte = cursor_u8(code);
    } else if (byte == 0x0f) {
        byte = cursor_u8(code);
        form->map = byte == 0x38 ? ESCAPED_38 : byte == 0x3a ? ESCAPED_3A : ESCAPED;
        byte = form->map == ESCAPED ? byte : cursor_u8(code);
    }
    form->opcode = byte;
}

static int64_t read_immediate(cursor *code, unsigned size)
{
    unsigned unused_bits = 64 - 8 * size;
    return size ? (int64_t)(cursor_unsigned(code, size) << unused_bits) >> unused_bits : 0;
}

static void read_modrm(cursor *code, encoding *form)
{
    uint8_t modrm = cursor_u8(code);
    int mode = modrm >> 6, low = modrm & 7, high = form->rex & REX_B ? 8 : 0;
    form->reg = (modrm >> 3 & 7) | (form->rex & REX_R ? 8 : 0);
    if (mode == 3) {
        form->direct = low | high;
        return;
    }
    bool has_sib = low == X86_RSP, has_index = false;
    if (has_sib) {
        uint8_t sib = cursor_u8(code);
        low = sib & 7;
        has_index = (sib >> 3 & 7) != X86_RSP || form->rex & 2;
    }
    bool has_no_base = mode == 0 && low == X86_RBP;
    form->offset = read_immediate(code, mode == 2 || has_no_base ? 4 : (unsigned)mode);
    if (has_no_base)
        form->base = has_sib ? NO_REGISTER : RIP;
    else if (!has_index)
        form->base = low | high;
}

static bool read_operands(cursor *code, encoding *form)
{
    int kind = form->map == PLAIN        ? plain_map[form->opcode]
               : form->map == ESCAPED    ? escaped_map[form->opcode]
               : form->map == ESCAPED_3A ? 'B'
                                         : 'm';
    if (strchr("mBZtT", kind))
        read_modrm(code, form);
    unsigned at_most_four = form->is_16_bit && !(form->rex & REX_W) ? 2 : 4;
    bool is_test = (form->reg & 7) < 2;
    unsigned size = strchr(is_test ? "bBt" : "bB", kind)   ? 1
                    : strchr(is_test ? "zZT" : "zZ", kind) ? at_most_four
                    : kind == 'v' ? (form->rex & REX_W ? 8 : at_most_four)
                    : kind == 'w' ? 2
                    : kind == 'd' ? 4
                    : kind == 'q' ? 8
                                  : 0;
    form->immediate = read_immediate(code, size);
    return kind != 'x';
}

static instruction doing(operation does, int64_t operand)
{
    return (instruction){does, 0, (int32_t)operand};
}

/* Of whole registers: mov (89, 8b), lea (8d), and arithmetic with an immediate (81, 83). Comparing
 * the stack pointer ends a loop that moves it, so that loses it too. */
static instruction classify_move(const encoding *form)
{
    enum { ADD = 0, SUBTRACT = 5 };
    uint8_t opcode = form->opcode;
    if (opcode == 0x81 || opcode == 0x83) {
        if (form->direct != X86_RSP)
            return doing(OP_OTHER, 0);
        return form->reg == ADD        ? doing(OP_ADD_TO_SP, form->immediate)
               : form->reg == SUBTRACT ? doing(OP_ADD_TO_SP, -form->immediate)
                                       : doing(OP_LOSE_SP, 0);
    }
    bool is_lea = opcode == 0x8d, is_move = opcode == 0x89 || opcode == 0x8b;
    bool is_compare = opcode == 0x39 || opcode == 0x3b, is_exchange = opcode == 0x87;
    if (!is_lea && !is_move && !is_exchange && opcode >= 0x40)
        return doing(OP_OTHER, 0);
    bool is_to_reg = is_lea || opcode & 2;
    int to = is_to_reg ? form->reg : form->direct;
    int from = is_lea ? form->base : is_to_reg ? form->direct : form->reg;
    if ((is_lea || is_move) && to == X86_RSP && (from == X86_RSP || from == X86_RBP))
        return doing(from == X86_RSP ? OP_ADD_TO_SP : OP_SP_FROM_FP, form->offset);
    if ((is_lea || is_move) && to == X86_RBP && from == X86_RSP)
        return doing(OP_FP_FROM_SP, form->offset);
    if (to == X86_RSP || (from == X86_RSP && (is_compare || is_exchange)))
        return doing(OP_LOSE_SP, 0);
    if ((is_lea || is_move) && to != NO_REGISTER)
        return doing(OP_LOAD, to);
    if (is_move && (form->base == X86_RSP || form->base == X86_RBP))
        return doing(OP_STORE, form->reg);
    return doing(OP_OTHER, 0);
}

static instruction classify_group_ff(const encoding *form)
{
    bool is_by_slot = form->base == RIP;
    switch (form->reg & 7) {
    case 2:
        return doing(is_by_slot ? OP_CALL_BY_SLOT : OP_CALL_COMPUTED, form->offset);
    case 4:
        return doing(is_by_slot ? OP_JUMP_BY_SLOT : OP_JUMP_COMPUTED, form->offset);
    case 6:
        return doing(OP_PUSH, NO_REGISTER);
    default:
        return doing((form->reg & 7) < 2 ? OP_OTHER : OP_STOP, 0);
    }
}

static instruction classify_plain(const encoding *form)
{
    int named = (form->opcode & 7) | (form->rex & REX_B ? 8 : 0);
    switch (form->opcode) {
    case 0x50 ... 0x57:
        return doing(OP_PUSH, named);
    case 0x58 ... 0x5f:
        return doing(named == X86_RSP ? OP_LOSE_SP : OP_POP, named);
    case 0x68:
    case 0x6a:
    case 0x9c:
        return doing(OP_PUSH, NO_REGISTER);
    case 0x8f:
    case 0x9d:
        return doing(OP_POP, NO_REGISTER);
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
        return doing(OP_BRANCH, form->immediate);
    case 0x90:
        return doing(named ? OP_OTHER : OP_PADDING, 0);
    case 0xc3:
        return doing(OP_RETURN, 0);
    case 0xc9:
        return doing(OP_LEAVE, 0);
    case 0xe8:
        return doing(OP_CALL, form->immediate);
    case 0xe9:
    case 0xeb:
        return doing(OP_JUMP, form->immediate);
    case 0xc2:
    case 0xcc:
    case 0xf4:
        return doing(OP_STOP, 0);
    case 0xff:
        return classify_group_ff(form);
    default:
        return form->rex & REX_W ? classify_move(form) : doing(OP_OTHER, 0);
    }
}

static instruction classify(const encoding *form)
{
    if (form->is_vector || form->map > ESCAPED)
        return doing(OP_OTHER, 0);
    if (form->map == PLAIN)
        return classify_plain(form);
    if (form->opcode >> 4 == 8)
        return doing(OP_BRANCH, form->immediate);
    return doing(form->opcode == 0x0b ? OP_STOP : form->opcode == 0x1f ? OP_PADDING : OP_OTHER, 0);
}

instruction x86_64_decode(bytes code)
{
    cursor reader = cursor_at(code, 0);
    encoding form = {.reg = NO_REGISTER, .direct = NO_REGISTER, .base = NO_REGISTER};
    read_opcode(&reader, &form);
    bool is_valid = read_operands(&reader, &form);
    if (!is_valid || reader.failed || cursor_offset(&reader) > MAX_INSTRUCTION_SIZE)
        return (instruction){OP_STOP, 1, 0};
    instruction found = classify(&form);
    found.size = (uint8_t)cursor_offset(&reader);
    return found;
}
