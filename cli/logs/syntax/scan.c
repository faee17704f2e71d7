#include "logs/syntax/scan.h"

#include <stdint.h>
#include <string.h>

typedef signed char block __attribute__((vector_size(16)));

static inline block block_at(const char *text)
{
    block loaded;
    memcpy(&loaded, text, sizeof loaded);
    return loaded;
}

/* Inside a string, a backslash comes first. */
static inline block is_quote(block characters)
{
    return (characters == '"') | (characters == '\\');
}

/* Each line that the parsers know holds one of these marks, which no colour code splits. */
static inline block marks_at(const char *text)
{
    block first = block_at(text), second = block_at(text + 1), third = block_at(text + 2);
    block fourth = block_at(text + 3);
    block hex_follows = (second == '0') & (third == 'x');
    block marks = (first == '#') & ((second & ~0xf) == '0');                /* #3 */
    marks |= (first == '+') & hex_follows;                                  /* main+0x31 */
    marks |= (first == '[') & (hex_follows | (block_at(text + 17) == ']')); /* glibc, jcl */
    marks |= (first == '[') & ((second == 'p') | (second == 'c'));          /* [previous, [cairn */
    marks |= (first == 't') & (second == ']');                              /* left out] */
    marks |= (first == 't') & (third == '0') & (fourth == 'x');             /* at 0x11c9 */
    marks |= (first == ':') & (second == 'l');                              /* :line 9 */
    marks |= (first == 'e') & (second == ' ') & is_quote(third);            /* File " */
    marks |= (first == 'a') & (second == 'd') & (third == 's') & is_quote(fourth); /* "threads" */
    return marks;
}

const char *find_candidate(const char *from, const char *end)
{
    for (; from < end; from += sizeof(block)) {
        block marks = marks_at(from);
        uint64_t halves[2];
        memcpy(halves, &marks, sizeof halves);
        if (halves[0] | halves[1]) {
            from += halves[0] ? __builtin_ctzll(halves[0]) / 8 : 8 + __builtin_ctzll(halves[1]) / 8;
            break;
        }
    }
    return from < end ? from : end;
}
