#include "calls/recorder/calibration.h"

#include "io/clock.h"
#include "record/arch/processor.h"

enum { CALLS_PER_ROUND = 500 };
static const double calibration_seconds = 1e-3;

typedef struct clock_reading {
    uint64_t ticks;
    double seconds;
} clock_reading;

/* The closest of several, as any one may be interrupted. */
static clock_reading read_clocks(void)
{
    clock_reading best = {0};
    for (uint64_t tries = 0, least = UINT64_MAX; tries < 8; tries++) {
        uint64_t before = read_counter();
        double seconds = seconds_now();
        uint64_t spread = read_counter() - before;
        if (spread < least)
            best = (clock_reading){before + (least = spread) / 2, seconds};
    }
    return best;
}

/* Reading the clock is nearly all that a hook costs. */
__attribute__((noinline)) static void imitate_hook(void)
{
    static volatile uint64_t last;
    last = read_counter() - last;
}

calibration calibrate(void)
{
    clock_reading start = read_clocks(), end;
    double least = 1;
    do {
        double before = seconds_now();
        for (int i = 0; i < 2 * CALLS_PER_ROUND; i++)
            imitate_hook();
        end = read_clocks();
        least = end.seconds - before < least ? end.seconds - before : least;
    } while (end.seconds - start.seconds < calibration_seconds);
    uint64_t rate = (uint64_t)((double)(end.ticks - start.ticks) / (end.seconds - start.seconds));
    return (calibration){
        .clock = {counter_identity(), rate, end.ticks - (uint64_t)(end.seconds * (double)rate)},
        .start_ticks = end.ticks,
        .picoseconds_per_call = (uint64_t)(least * 1e12 / CALLS_PER_ROUND)};
}
