/* The stream of choices that a generated program and its model share. */
#ifndef COIN_H
#define COIN_H

static inline unsigned next_random(unsigned *state)
{
    *state = *state * 1664525U + 1013904223U;
    return (*state ^ *state >> 15) * 2246822519U >> 12;
}

/* In some runs nearly every branch is taken, and in others the program gets far. */
static inline int flip_coin(unsigned *state, unsigned run)
{
    return next_random(state) % (2U << run % 3 * 2) == 0;
}

/* Later calls are skipped, or their errors would keep most runs from a function's last lines. */
static inline int calls_allowed(unsigned run)
{
    static const int calls[] = {0, 1, 2, 6, 200};
    return calls[run % 5];
}

#endif
