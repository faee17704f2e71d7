/* Skipping counts calls in the source, whether or not they were inlined. */
// sanitize: yes
// frames: [first] < [second] < third < [fourth] < main
// frames: [second] < third < [fourth] < main
// frames: third < [fourth] < main
// frames: [fourth] < main
// frames: main
#include "scenario.h"

#include <limits.h>

static INLINE cairn_trace *first(int skip)
{
    return cairn_trace_new(skip); /* @first */
}

static INLINE cairn_trace *second(int skip)
{
    return first(skip); /* @second */
}

static NOINLINE cairn_trace *third(int skip)
{
    return second(skip); /* @third */
}

static INLINE cairn_trace *fourth(int skip)
{
    return third(skip); /* @fourth */
}

int main(void)
{
    for (int skip = 0; skip < 5; skip++)
        show(fourth(skip)); /* @main */

    cairn_trace *nothing = fourth(INT_MAX);
    CHECK(cairn_trace_count(nothing) == 0 && !cairn_trace_frame(nothing, 0));
    cairn_trace_free(nothing);
    return 0;
}
