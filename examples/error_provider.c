/* An interpreter whose errors show where its script was, in place of the C stack. */
#include <cairn.h>

#include <stdio.h>
#include <stdlib.h>

CAIRN_ERROR_TYPE(script_error, cairn_any_error);

typedef struct position {
    const char *script;
    int line;
} position;

static void *capture(void *current)
{
    position *copy = malloc(sizeof *copy);
    if (copy)
        *copy = *(position *)current;
    return copy;
}

static char *to_string(void *trace, const cairn_format *format, void *current)
{
    (void)format, (void)current;
    const position *where = trace;
    char *text = malloc(100);
    if (text)
        snprintf(text, 100, "in %s, line %d\n", where->script, where->line);
    return text;
}

static void release(void *trace, void *current)
{
    (void)current;
    free(trace);
}

CAIRN_CATCHES int main(void)
{
    static position current = {"backup.script", 0};
    cairn_trace_provider provider = {sizeof provider, capture, to_string, release, &current};
    cairn_set_trace_provider(&provider);
    CAIRN_TRY {
        for (current.line = 1; current.line < 10; current.line++)
            if (current.line == 7)
                CAIRN_THROW(script_error, "no such command");
    }
    CAIRN_CATCH(script_error, e) {
        cairn_error_print(e, 1, NULL);
    }
    CAIRN_END;
    return 0;
}
