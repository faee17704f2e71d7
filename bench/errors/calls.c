/* What a program pays when nothing fails. */
#include "jobs.h"

#include <cairn.h>

#include <backtrace.h>
#include <setjmp.h>
#include <string.h>

enum { RECURSION_DEPTH = 10 };

SEPARATE static long work(void)
{
    return 1;
}

CAIRN_CATCHES static long with_try(void)
{
    long result = 0;
    CAIRN_TRY {
        result = work();
    }
    CAIRN_CATCH(cairn_any_error, e) {
    }
    CAIRN_END;
    return result;
}

static jmp_buf *volatile landing;

SEPARATE static long with_setjmp(void)
{
    jmp_buf here;
    landing = &here;
    long result = setjmp(here) ? 0 : work();
    landing = NULL;
    return result;
}

static long repeat(long (*step)(void), long rounds)
{
    long sum = 0;
    while (rounds--)
        sum += step();
    return sum;
}

long try_blocks(long rounds)
{
    return repeat(with_try, rounds);
}

long setjmps(long rounds)
{
    return repeat(with_setjmp, rounds);
}

SEPARATE static const char *name_by_cairn(void)
{
    return cairn_caller(1)->function;
}

static int take_first_frame(void *name, uintptr_t pc, const char *file, int line,
                            const char *function)
{
    (void)pc, (void)file, (void)line;
    *(const char **)name = function;
    return 1;
}

SEPARATE static const char *name_by_libbacktrace(void)
{
    static struct backtrace_state *state;
    if (!state)
        state = backtrace_create_state(NULL, 1, NULL, NULL);
    const char *name = "";
    backtrace_full(state, 1, take_first_frame, NULL, &name);
    return name;
}

SEPARATE static long count_own_name(const char *(*name_of_caller)(void), long rounds)
{
    long matches = 0;
    while (rounds--)
        matches += strcmp(name_of_caller(), __func__) == 0;
    return matches;
}

long cairn_callers(long rounds)
{
    return count_own_name(name_by_cairn, rounds);
}

long libbacktrace_callers(long rounds)
{
    return count_own_name(name_by_libbacktrace, rounds);
}

SEPARATE static long guarded(long depth)
{
    CAIRN_GUARD;
    long calls = depth > 1 ? guarded(depth - 1) : 0;
    NO_TAIL_CALL();
    return calls + 1;
}

SEPARATE static long plain(long depth)
{
    long calls = depth > 1 ? plain(depth - 1) : 0;
    NO_TAIL_CALL();
    return calls + 1;
}

static long recurse(long (*function)(long depth), long rounds)
{
    long calls = 0;
    while (calls < rounds)
        calls += function(RECURSION_DEPTH);
    return calls;
}

long guarded_calls(long rounds)
{
    return recurse(guarded, rounds);
}

long plain_calls(long rounds)
{
    return recurse(plain, rounds);
}
