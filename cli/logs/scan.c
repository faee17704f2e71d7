#include "logs/scan.h"

#include <stdint.h>
#include <string.h>

typedef signed char block __attribute__((vector_size(16)));

static inline block block_at(const char *text)
{
    block loaded;
    memcpy(&loaded, text, sizeof loaded);
    return loaded;
}

/* Each line that the parsers know holds one of these marks, which no colour code splits. */
static inline block marks_at(const char *text)
{
    block first = block_at(text), second = block_at(text + 1);
    block digit_follows = (second & ~0xf) == '0';
    block bracket = (second == 'p') | (block_at(text + 17) == ']');
    return ((first == '0') & (second == 'x')) |                              /* any raw frame */
           ((first == '#') & digit_follows) |                                /* #3 */
           ((first == '[') & bracket) |                                      /* [previous, jcl */
           ((first == 't') & (second == ']')) |                              /* left out] */
           ((first == ':') & (second == 'l')) |                              /* :line 9 */
           ((first == 'e') & (second == ' ') & (block_at(text + 2) == '"')); /* File " */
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
