#include "jobs.h"

#include <cairn.h>

#include <stdlib.h>

CAIRN_ERROR_TYPE(parse_error, cairn_any_error);

static long cleaned;
static bool is_formatted;

SEPARATE static void fail(void)
{
    if (is_formatted)
        CAIRN_THROW(parse_error, "%s:%d: no value", "settings.conf", 12);
    CAIRN_THROW(parse_error, "no value");
}

static void clean(long amount)
{
    cleaned += amount;
}

CHAIN(plain, )
CHAIN(cleaning, CAIRN_DEFER(clean, 1))
LINK(cleaning_once, plain9, CAIRN_DEFER(clean, 1))

CAIRN_CATCHES static void rethrow(void)
{
    CAIRN_TRY {
        plain9();
    }
    CAIRN_CATCH(parse_error, e) {
        CAIRN_RETHROW;
    }
    CAIRN_END;
}

CAIRN_CATCHES static long catch_from(void (*thrower)(void), long rounds)
{
    long caught = cleaned = 0;
    while (rounds--) {
        CAIRN_TRY {
            thrower();
        }
        CAIRN_CATCH(parse_error, e) {
            caught++;
            if (!rounds && cairn_trace_count(cairn_error_trace(e)) != THROW_FRAMES + 1)
                abort();
        }
        CAIRN_END;
    }
    return caught + cleaned;
}

long cairn_throws(long rounds)
{
    return catch_from(plain10, rounds);
}

long cairn_formatted_throws(long rounds)
{
    is_formatted = true;
    long caught = catch_from(plain10, rounds);
    is_formatted = false;
    return caught;
}

long cairn_throws_with_cleanups(long rounds)
{
    return catch_from(cleaning10, rounds);
}

long cairn_throws_past_cleanup(long rounds)
{
    return catch_from(cleaning_once, rounds);
}

long cairn_rethrows(long rounds)
{
    return catch_from(rethrow, rounds);
}
