#include "options/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_WORD = 63, LETTERS_PER_EDIT = 3 };

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Counts letters added, dropped, changed, or swapped with a neighbour. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t edits[MAX_WORD + 1][MAX_WORD + 1];
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            size_t best = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            best = MIN(best, edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[a_size][b_size];
}

void suggestion_consider(suggestion *nearest, const char *word)
{
    size_t typed_size = strlen(nearest->typed), size = strlen(word);
    if (typed_size < 2 || typed_size > MAX_WORD || size > MAX_WORD)
        return;
    size_t distance = edit_distance(nearest->typed, typed_size, word, size);
    bool is_near = distance <= MAX(typed_size, size) / LETTERS_PER_EDIT ||
                   strncasecmp(nearest->typed, word, MIN(typed_size, size)) == 0;
    if (is_near && (!nearest->word || distance < nearest->distance))
        *nearest = (suggestion){nearest->typed, word, distance};
}
