/* words COUNT: counts that many random words in a table of Debian's uthash. */
#include <stdio.h>
#include <stdlib.h>
#include <uthash.h>

typedef struct entry {
    char word[8];
    int count;
    UT_hash_handle hh;
} entry;

// NOLINTNEXTLINE(readability-function-size): uthash's macros nest deeply
static entry *count_word(entry *table, const char *word)
{
    entry *found;
    HASH_FIND_STR(table, word, found);
    if (!found) {
        found = calloc(1, sizeof *found);
        snprintf(found->word, sizeof found->word, "%s", word);
        HASH_ADD_STR(table, word, found);
    }
    found->count++;
    return table;
}

int main(int argc, char **argv)
{
    entry *table = NULL;
    long total = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long i = 0; i < total; i++) {
        char word[8];
        snprintf(word, sizeof word, "w%ld", i * i % total);
        table = count_word(table, word);
    }
    printf("%u\n", HASH_COUNT(table));
    HASH_CLEAR(hh, table);
}
