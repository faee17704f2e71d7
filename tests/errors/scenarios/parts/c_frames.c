/* C frames for with_cxx.cpp to cross. */
#include "../expect.h"

CAIRN_CATCHES void try_in_c(void (*body)(void), void (*report)(const char *event))
{
    CAIRN_TRY {
        CAIRN_GUARD;
        CAIRN_DEFER(report, "deferred");
        body();
    }
    CAIRN_CATCH(cairn_any_error, e) {
        report(cairn_error_message(e));
    }
    CAIRN_END;
}
