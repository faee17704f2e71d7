/* chain crash|throw DEPTH COUNT [LIBRARY...]: goes down a random chain of calls, which passes
 * through each library in turn, and crashes, or throws from there COUNT times. A library is this
 * file, built as one. As C++ it throws a C++ exception. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
#include <stdexcept>
#define CAIRN_THROW(type, message) throw std::runtime_error(message)
#define CAIRN_CATCHES
#define CAIRN_TRY try
#define CAIRN_CATCH(type, e) catch (const std::exception &e)
#define CAIRN_END
#define cairn_error_message(e) (e).what()
#else
#include <cairn.h>
#endif

typedef struct chain {
    int crashes;
    unsigned random;
    char **libraries;
} chain;

typedef long step(chain *calls, long left);
static long next_step(chain *calls, long left);

#define STEP(name, size)                                                \
    __attribute__((noinline)) static long name(chain *calls, long left) \
    {                                                                   \
        volatile char room[size] = {0};                                 \
        return next_step(calls, left - 1) + room[0];                    \
    }
STEP(scan, 1)
STEP(parse, 24)
STEP(check, 8)
STEP(emit, 40)

long enter_library(chain *calls, long left)
{
    return scan(calls, left) + 1;
}

static long next_step(chain *calls, long left)
{
    static step *const steps[] = {scan, parse, check, emit};
    if (*calls->libraries)
        return ((step *)dlsym(dlopen(*calls->libraries++, RTLD_NOW), "enter_library"))(calls, left);
    calls->random = calls->random * 1664525 + 1013904223;
    if (left > 0)
        return steps[calls->random >> 30](calls, left);
    if (calls->crashes)
        return *(volatile long *)left;
    CAIRN_THROW(cairn_any_error, "no more input");
}

CAIRN_CATCHES static size_t catch_one(chain *calls, long depth)
{
    size_t length = 0;
    CAIRN_TRY {
        next_step(calls, depth);
    }
    CAIRN_CATCH(cairn_any_error, error) {
        length = strlen(cairn_error_message(error));
    }
    CAIRN_END;
    return length;
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return EXIT_FAILURE;
    chain calls = {strcmp(argv[1], "crash") == 0, 1, argv + 4};
    size_t total = 0;
    for (long left = strtol(argv[3], NULL, 10); left > 0; left--)
        total += catch_one(&calls, strtol(argv[2], NULL, 10));
    printf("%zu\n", total);
}
