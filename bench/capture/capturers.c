#include "capturers.h"

#define UNW_LOCAL_ONLY
#include <cairn.h>
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <libunwind.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static capturer *capturers[CAPTURER_COUNT];

static int capture_nothing(void **addresses, int capacity)
{
    addresses[capacity - 1] = NULL;
    return 0;
}

static int check_all(void **addresses, int capacity)
{
    int count = capturers[CAIRN](addresses, capacity);
    for (int peer = LIBUNWIND; peer <= GLIBC; peer++) {
        void *expected[MAX_DEPTH];
        /* The first address is that of each one's own call. */
        if (capturers[peer](expected, capacity) != count ||
            memcmp(expected + 1, addresses + 1, (size_t)(count - 1) * sizeof *expected) != 0) {
            (void)fprintf(stderr, "the addresses differ from those of peer %d\n", peer);
            exit(1);
        }
    }
    return count;
}

capturer *find_capturer(int which)
{
    if (!capturers[CAIRN]) {
        capturers[NO_CAPTURE] = capture_nothing;
        capturers[CAIRN] = cairn_backtrace;
        capturers[LIBUNWIND] = unw_backtrace;
        /* libunwind defines a `backtrace` too. */
        capturers[GLIBC] = (capturer *)dlsym(dlopen(LIBC_SO, RTLD_NOW), "backtrace");
        capturers[CHECK_ALL] = check_all;
    }
    return capturers[which];
}

double thread_time_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}
