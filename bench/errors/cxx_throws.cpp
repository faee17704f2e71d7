/* The cheapest C++ throw: of an int, with no trace. */
#include "jobs.h"

#include <cstdio>

static long cleaned;
static bool is_formatted;
static const char *volatile file = "settings.conf";

struct counted {
    ~counted()
    {
        cleaned++;
    }
};

SEPARATE static void fail()
{
    static char message[64];
    if (is_formatted)
        snprintf(message, sizeof message, "%s:%d: no value", file, 12);
    throw 1;
}

CHAIN(plain, )
CHAIN(cleaning, counted cleanup)
LINK(cleaning_once, plain9, counted cleanup)

SEPARATE static void rethrow()
{
    try {
        plain9();
    } catch (int) {
        throw;
    }
}

static long catch_from(void (*thrower)(), long rounds)
{
    long caught = cleaned = 0;
    while (rounds--) {
        try {
            thrower();
        } catch (int) {
            caught++;
        }
    }
    return caught + cleaned;
}

long cxx_throws(long rounds)
{
    return catch_from(plain10, rounds);
}

long cxx_formatted_throws(long rounds)
{
    is_formatted = true;
    long caught = catch_from(plain10, rounds);
    is_formatted = false;
    return caught;
}

long cxx_throws_with_cleanups(long rounds)
{
    return catch_from(cleaning10, rounds);
}

long cxx_throws_past_cleanup(long rounds)
{
    return catch_from(cleaning_once, rounds);
}

long cxx_rethrows(long rounds)
{
    return catch_from(rethrow, rounds);
}
