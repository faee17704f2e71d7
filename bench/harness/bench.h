/* The clock and the table rows of benchmarks written in C or C++. */
#ifndef CAIRN_BENCH_H
#define CAIRN_BENCH_H

#include <stdio.h>
#include <time.h>

static inline double bench_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* As `row` in bench.sh. */
static inline void bench_row(const char *job, const char *unit, double ours, const char *peer_name,
                             double peer, double target)
{
    printf("%s\t%s\t%f\t%s\t%f\t%g\n", job, unit, ours, peer_name, peer, target);
}

#endif
