/* A throw through a function that has no unwind tables and no frame pointer. */
#include <cairn.h>

#include <stdio.h>

void bare(void (*call)(void));

static void fail(void)
{
    CAIRN_DEFER(puts, "inner");
    CAIRN_THROW(cairn_any_error, "thrown");
}

CAIRN_CATCHES int main(void)
{
    CAIRN_TRY {
        CAIRN_DEFER(puts, "outer");
        bare(fail);
    }
    CAIRN_CATCH(cairn_any_error, e) {
        fflush(stdout);
        cairn_error_print(e, 1, NULL);
    }
    CAIRN_END;
}
