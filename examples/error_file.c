/* An application that appends each error's trace to errors.log, in the jcl style. */
#include <cairn.h>

#include <stdio.h>
#include <stdlib.h>

CAIRN_ERROR_TYPE(order_error, cairn_any_error);
CAIRN_ERROR_TYPE(stock_error, order_error);

static void append_error(cairn_error *error, void *path)
{
    cairn_format format = {.size = sizeof format, .style = CAIRN_STYLE_JCL};
    char *text = cairn_error_string(error, &format);
    FILE *file = fopen(path, "a");
    if (file) {
        fputs(text ? text : "out of memory\n", file);
        fclose(file);
    }
    free(text);
}

static void reserve(int count)
{
    if (count > 10)
        CAIRN_THROW(stock_error, "only 10 left, not %d", count);
}

static void place_order(int count)
{
    if (count < 1)
        CAIRN_THROW(order_error, "cannot order %d", count);
    reserve(count);
    printf("ordered %d\n", count);
}

CAIRN_CATCHES int main(int argc, char **argv)
{
    cairn_set_uncaught_handler(append_error, "errors.log");
    for (int i = 1; i < argc; i++) {
        CAIRN_TRY {
            place_order((int)strtol(argv[i], NULL, 10));
        }
        CAIRN_CATCH(stock_error, e) {
            append_error(e, "errors.log");
        }
        CAIRN_END;
    }
    return 0;
}
