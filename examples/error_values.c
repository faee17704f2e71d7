/* Errors as return values, and the way from those to throws and back. */
#include <cairn.h>

#include <stdio.h>

CAIRN_ERROR_TYPE(io_error, cairn_any_error);
CAIRN_ERROR_TYPE(startup_error, cairn_any_error);

static cairn_error *open_config(const char *path, FILE **file)
{
    *file = fopen(path, "r");
    return *file ? NULL : CAIRN_ERROR_ERRNO(io_error, "cannot open %s", path);
}

static cairn_error *read_config(const char *path)
{
    FILE *file;
    CAIRN_PASS(open_config(path, &file));
    CAIRN_DEFER(fclose, file);
    return NULL;
}

CAIRN_CATCHES static cairn_error *start(void)
{
    CAIRN_TRY {
        CAIRN_CHECK(read_config("missing.conf"));
    }
    CAIRN_CATCH(io_error, e) {
        return CAIRN_ERROR(startup_error, "no settings");
    }
    CAIRN_END;
    return NULL;
}

int main(void)
{
    cairn_error *error = start();
    cairn_error_print(error, 1, NULL);
    cairn_error_free(error);
    return 0;
}
