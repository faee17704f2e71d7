/* Prints an error with a cause, in the style that CAIRN_STYLE names. With an argument, throws it.
 */
#include <cairn.h>

#include <stdio.h>
#include <stdlib.h>

CAIRN_ERROR_TYPE(io_error, cairn_any_error);
CAIRN_ERROR_TYPE(parse_error, cairn_any_error);

static cairn_error *open_file(void)
{
    errno = ENOENT;
    return CAIRN_ERROR_ERRNO(io_error, "\"a\"\033[2J\xff\n#0 forged"); /* @cause */
}

int main(int argc, char **argv)
{
    (void)argv;
    cairn_error *error = CAIRN_ERROR_FROM(open_file(), parse_error, "no settings"); /* @error */
    if (argc > 1)
        CAIRN_CHECK(error);
    char *text = cairn_error_string(error, NULL);
    fputs(text, stdout);
    free(text);
    cairn_error_free(error);
}
