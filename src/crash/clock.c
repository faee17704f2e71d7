#include "crash/clock.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int64_t monotonic_ms(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* The C library's sleeps are cancellation points. */
void sleep_ms(int milliseconds)
{
    long duration[2] = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    syscall(SYS_nanosleep, duration, NULL);
}
