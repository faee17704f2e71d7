/* A plain chain of calls, for the scenarios that vary only how it is built and started. */
#include "../scenario.h"

static NOINLINE void inner(void)
{
    SHOW_STACK(); /* @inner */
}

static INLINE void middle(void)
{
    KEEP(inner()); /* @middle */
}

static NOINLINE void outer(void)
{
    KEEP(middle()); /* @outer */
}
