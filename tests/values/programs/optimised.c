/* Variables that optimisation moves into registers, pieces, expressions and callers. */
#include <stdlib.h>

#define APART __attribute__((noinline))

struct pair {
    int first;
    short second;
    double third;
};

static int *volatile nowhere;
static volatile int seven = 7, sink;
static volatile double half = 0.5;

// shows: peek scale = 3
// whole: peek at = <synthetic pointer> -> {first = 8, second = 2, third = *}
// gcc: peek calls = 1
static inline __attribute__((always_inline)) void peek(const struct pair *at, int scale)
{
    static volatile int calls;
    calls++;
    *nowhere = at->first * scale;
    sink = at->first;
}

// shows: innermost number = 7
// gcc: innermost real = 0.5
// gcc: innermost scaled = 3.5
// gcc: innermost third = 2
// gcc: innermost truncated = 0
// may: innermost pair = {first = 8, second = 2, third = @(0.5|<optimized out>)}
// gcc: innermost constant = -1234567890123
// gcc: innermost fraction = 0.25
// whole: innermost list = {7, 14}
// names: innermost number real scaled third truncated pair constant fraction list
APART static void innermost(int number, double real)
{
    double scaled = real * number;
    unsigned third = (unsigned)number / 3;
    int truncated = (int)real;
    struct pair pair = {number + 1, 2, real};
    const long long constant = -1234567890123;
    const float fraction = 0.25F;
    volatile int list[number - 5];
    list[0] = number;
    list[1] = 2 * number;
    peek(&pair, 3);
    sink = number;
    half = real + list[0];
    (void)scaled, (void)third, (void)truncated, (void)constant, (void)fraction;
}

/* A call may overwrite the registers of these arguments: only its caller still knows them. */
// gcc: forgets lost = 41
// gcc: forgets derived = 83
// may: forgets vector = 0.5
// may: forgets unproved = 7
APART static void forgets(int lost, double vector, int unproved)
{
    int derived = 2 * lost + 1;
    sink = lost + unproved + (int)vector;
    innermost(seven, half);
    /* Else gcc sees which registers this leaves alone, and lets the caller keep values there. */
    free(nowhere);
    sink = 0;
    (void)derived;
}

// names: blocks kept outer shadow shadow inner
// gcc: blocks kept = 7
// shows: blocks shadow = 14
// whole: main mine = 12
// may: blocks inner = 15
APART static void blocks(int kept)
{
    int outer = kept + 1;
    int shadow = 1;
    if (seven == 0) {
        volatile int elsewhere = 1;
        sink = elsewhere;
    }
    if (seven) {
        volatile int shadow = 2 * kept;
        for (int inner = shadow + 1; seven;) {
            forgets(41, half, seven);
            sink = inner + shadow;
            if (!sink)
                break;
        }
    }
    sink = kept + outer + shadow;
}

int main(void)
{
    if (seven == 1)
        forgets(seven, 1, 2);
    static __thread volatile int mine = 5;
    mine += seven;
    blocks(seven);
    return 0;
}
