/* A recursive parser that no input can crash. */
#include <cairn.h>

#include <stdio.h>

static const char *skip_list(const char *text)
{
    CAIRN_GUARD;
    for (text++; *text == '[';)
        text = skip_list(text);
    return *text ? text + 1 : text;
}

CAIRN_CATCHES static void parse(const char *text)
{
    CAIRN_TRY {
        skip_list(text);
        printf("%s is fine\n", text);
    }
    CAIRN_CATCH(cairn_recursion_error, e) {
        printf("%s: %s\n", text, cairn_error_message(e));
    }
    CAIRN_END;
}

int main(void)
{
    cairn_set_recursion_limit(3);
    parse("[[[]][]]");
    parse("[[[[]]]]");
    return 0;
}
