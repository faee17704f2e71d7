/* Built several times to the same size, so that one lands where another was. NAME begins the names
 * of its functions, and ROOM and FIRST_LINE make its frames and lines its own. */
#include "workload.h"

#ifndef NAME
#define NAME alpha
#define ROOM 8
#define FIRST_LINE 100
#endif
#line FIRST_LINE

#define JOIN(name, ending) name##_##ending
#define NAMED(name, ending) JOIN(name, ending)

__attribute__((constructor)) static void NAMED(NAME, start)(void)
{
    for (volatile int i = 0; i < ROOM; i++) {
    }
}

__attribute__((noinline)) static void NAMED(NAME, inner)(worker *self)
{
    volatile char room[ROOM];
    room[random_below(&self->random, sizeof room)] = 0;
    CALL(&self->stack, allocate, self);
}

static void NAMED(NAME, outer)(worker *self)
{
    volatile char room[2 * ROOM];
    room[random_below(&self->random, sizeof room)] = 0;
    CALL(&self->stack, NAMED(NAME, inner), self);
}

void (*const plugin_entry)(worker *) = NAMED(NAME, outer);
