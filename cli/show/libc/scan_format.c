#include "show/libc/scan_format.h"

#include <stdlib.h>

static uint64_t stored_size(char letter, const char *length, uint64_t width, unsigned word_size)
{
    bool is_longest = has_prefix(length, "ll") || strchr("Lq", *length);
    if (*length == 'm' || letter == 'p')
        return word_size;
    if (letter == 'c')
        return (width ?: 1) * (*length == 'l' ? sizeof(int32_t) : 1);
    if (letter == 's' || letter == '[')
        return 0;
    if (strchr("aAeEfFgG", letter))
        return is_longest ? 8 + word_size : *length == 'l' ? sizeof(double) : sizeof(float);
    if (is_longest || *length == 'j')
        return sizeof(int64_t);
    if (*length == 'h')
        return length[1] == 'h' ? sizeof(int8_t) : sizeof(int16_t);
    return strchr("lzt", *length) ? word_size : sizeof(int32_t);
}

/* A ']' that comes first belongs to the set. */
static const char *past_set(const char *set)
{
    set += *set == '^';
    set += *set == ']';
    return strchrnul(set, ']');
}

bool next_scan_conversion(const char **format, unsigned word_size, scan_conversion *found)
{
    for (const char *next = *format; (next = strchr(next, '%'));) {
        bool is_skipped = *++next == '*';
        char *length;
        uint64_t width = strtoul(next + is_skipped, &length, 10);
        next = length + strspn(length, "hlLqjztm");
        char letter = *next;
        if (!letter || letter == '$')
            return false;
        next = letter == '[' ? past_set(next + 1) : next + 1;
        if (!is_skipped && letter != '%') {
            *found =
                (scan_conversion){stored_size(letter, length, width, word_size), letter != 'n'};
            *format = next;
            return true;
        }
    }
    return false;
}
