/* Random call paths on four threads, each held against glibc's backtrace. Frames of equal size
 * put different callers at the same addresses, which is what would fool a remembered trace. */
// skip(musl): it has no backtrace to compare with
// flags(qemu): -DCAPTURES=300
// variant:
// variant: -fno-omit-frame-pointer
// once: ^all agree$
#include "scenario.h"

#include <execinfo.h>
#include <pthread.h>

enum { THREADS = 4, MAX_DEPTH = 200, CAPACITY = 2048 };

#ifndef CAPTURES
#define CAPTURES 1500
#endif

typedef struct {
    uint32_t seed;
    int depth, captures;
} walker;

static void wander(walker *self);

static NOINLINE void compare_with_glibc(walker *self)
{
    void *ours[CAPACITY + 1], *theirs[CAPACITY];
    int capacity = next_random(&self->seed) % 4 ? CAPACITY : (int)(next_random(&self->seed) % 20);
    ours[capacity] = self;
    int count = cairn_backtrace(ours, capacity);
    CHECK(count == backtrace(theirs, capacity) && ours[capacity] == self);
    for (int i = 1; i < count; i++)
        CHECK(ours[i] == theirs[i]);
    self->captures++;
}

static NOINLINE void left(walker *self)
{
    KEEP(wander(self));
}

static NOINLINE void right(walker *self)
{
    KEEP(wander(self));
}

static NOINLINE void variable(walker *self)
{
    volatile char bytes[16 + next_random(&self->seed) % 4 * 16];
    bytes[0] = 0;
    KEEP(wander(self));
    bytes[1] = bytes[0];
}

static int wander_once(const void *self, const void *unused)
{
    KEEP(wander((walker *)self));
    return unused == NULL;
}

static NOINLINE void through_libc(walker *self)
{
    __typeof__(bsearch) *volatile search = bsearch;
    KEEP(search(self, self, 1, 1, wander_once));
}

/* Goes down about as often as up, so that stacks share outer parts of every length. */
static NOINLINE void wander(walker *self)
{
    static void (*const moves[])(walker *) = {left,         right, variable,          left,
                                              through_libc, right, compare_with_glibc};
    self->depth++;
    while (self->captures < CAPTURES && self->depth < MAX_DEPTH &&
           next_random(&self->seed) % 100 < 54)
        KEEP(moves[next_random(&self->seed) % COUNT(moves)](self));
    self->depth--;
}

static void *run(void *seed)
{
    walker self = {.seed = (uint32_t)(uintptr_t)seed};
    while (self.captures < CAPTURES)
        wander(&self);
    return NULL;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (uintptr_t i = 1; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, run, (void *)i) == 0);
    run(NULL);
    for (int i = 1; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    puts("all agree");
    return 0;
}
