#include "base/cursor.h"
#include "crash/arch/arch.h"

enum { ESCAPE = 0x0f, REPEAT = 0xf3, VEX_2 = 0xc5, VEX_3 = 0xc4, EVEX = 0x62, VEX_REPEAT = 2 };

/* What each opcode does to its memory operand, 16 to a row, as in the opcode maps of Intel's
 * manual: r reads, w writes, x returns, t traps, and g depends on what follows. */
static const char one_byte_opcodes[] = "wwrr....wwrr...."
                                       "wwrr....wwrr...."
                                       "wwrr....wwrr...."
                                       "wwrr....rrrr...."
                                       "................"
                                       "wwwwwwwwrrrrrrrr"
                                       "...r....wrwr...."
                                       "................"
                                       "gg.grrwwwwrr...."
                                       "................"
                                       "rrww..rr..wwrrrr"
                                       "................"
                                       "wwxx..ww.r......"
                                       "wwww....rgrgrgrg"
                                       "........w......."
                                       "....t.gg......wg";

static const char two_byte_opcodes[] = "...........t...."
                                       "rwrwrrrw........"
                                       "........rwrwrrrr"
                                       "................"
                                       "rrrrrrrrrrrrrrrr"
                                       ".rrrrrrrrrrrrrrr"
                                       "rrrrrrrrrrrrrrrr"
                                       "r...rrr.....rrgw"
                                       "................"
                                       "wwwwwwwwwwwwwwww"
                                       "...rww.....www.r"
                                       "ww.w..rrrt.wrrrr"
                                       "wwrwr.r........."
                                       "rrrrrrw.rrrrrrrr"
                                       "rrrrrrrwrrrrrrrr"
                                       "rrrrrrr.rrrrrrr.";

/* By the three bits of the ModRM byte that extend the opcode; j jumps or calls. */
static const char *group_of(uint8_t opcode)
{
    switch (opcode) {
    case 0xd9:
        return "r.wwrrww";
    case 0xdb:
    case 0xdd:
    case 0xdf:
        return "rwwwrrww";
    case 0xf6:
    case 0xf7:
        return "rrwwrrrr";
    case 0xff:
        return "wwj.j...";
    default:
        return "wwwwwwwr";
    }
}

static bool is_prefix(uint8_t byte, bool is_64_bit)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64,  0x65,
                                       0x66, 0x67, 0xf0, 0xf2, REPEAT};
    return memchr(prefixes, byte, sizeof prefixes) || (is_64_bit && (byte & 0xf0) == 0x40);
}

static char two_byte_letter(cursor *in, bool repeats)
{
    char letter = two_byte_opcodes[cursor_u8(in)];
    if (letter == 'g') /* movq loads with the prefix, and stores without */
        return repeats ? 'r' : 'w';
    return letter;
}

static char vector_letter(cursor *in, uint8_t prefix)
{
    unsigned map = prefix == VEX_2 ? 1 : cursor_u8(in) & 7;
    bool repeats = (cursor_u8(in) & 3) == VEX_REPEAT;
    cursor_skip(in, prefix == EVEX);
    if (map != 1)
        return '.';
    return two_byte_letter(in, repeats);
}

static char letter_of(cursor *in, bool is_64_bit)
{
    bool repeats = false;
    uint8_t opcode;
    while (is_prefix(opcode = cursor_u8(in), is_64_bit))
        repeats |= opcode == REPEAT;
    if (opcode == ESCAPE)
        return two_byte_letter(in, repeats);
    if (opcode == VEX_2 || opcode == VEX_3 || opcode == EVEX)
        return vector_letter(in, opcode);
    if (one_byte_opcodes[opcode] == 'g')
        return group_of(opcode)[cursor_u8(in) >> 3 & 7];
    return one_byte_opcodes[opcode];
}

fault_action x86_action(bytes instruction, bool is_64_bit)
{
    cursor in = cursor_at(instruction, 0);
    char letter = letter_of(&in, is_64_bit);
    switch (in.failed ? '.' : letter) {
    case 'r':
        return ACTION_READ;
    case 'w':
        return ACTION_WRITE;
    case 'j':
        return ACTION_JUMP;
    case 'x':
        return ACTION_RETURN;
    case 't':
        return ACTION_TRAP;
    default:
        return ACTION_UNKNOWN;
    }
}
