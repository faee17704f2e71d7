#include "options/option_files.h"

#include "base/file.h"
#include "io/byte_order_mark.h"
#include "io/memory.h"
#include "io/message.h"

#include <ctype.h>

enum { MAX_NESTING = 16, MAX_FILES = 2000 };

/* The options point into these until the command ends. */
static LIST_OF(char *) words;
static unsigned files_read;

/* Unquotes the word at `*rest` in place, and moves past it. NULL after the last. */
static char *next_word(char **rest)
{
    char *in = *rest + strspn(*rest, " \t\r\n"), *word = in, *out = in, quote = 0;
    if (!*in)
        return NULL;
    for (; *in && (quote || !isspace((unsigned char)*in)); in++) {
        if (*in == '\\' && in[1])
            *out++ = *++in;
        else if (quote ? *in == quote : *in == '"' || *in == '\'')
            quote = (char)(quote ? 0 : *in);
        else
            *out++ = *in;
    }
    *rest = in + (*in != 0);
    *out = '\0';
    return word;
}

static void add_word(char *word, unsigned depth)
{
    buffer content = {0};
    if (word[0] != '@' || file_read(word + 1, &content) != 0) {
        buffer_deinit(&content);
        LIST_ADD(words, word);
        return;
    }
    if (depth == MAX_NESTING || ++files_read > MAX_FILES)
        fail_usage("%s: too many option files name each other", word);
    char *rest = content.data;
    rest += byte_order_mark_size(rest);
    for (char *inner; (inner = next_word(&rest));)
        add_word(inner, depth + 1);
}

char **expand_option_files(char **arguments, int *count)
{
    LIST_ADD(words, arguments[0]);
    for (int index = 1; index < *count; index++)
        add_word(arguments[index], 0);
    *count = (int)words.count;
    LIST_ADD(words, NULL);
    return words.items;
}
