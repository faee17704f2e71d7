/* sleepers THREADS FRAMES HEAP_MB: parks threads at the end of varied call chains. Between two
 * SIGUSR1s it ticks, and then prints the longest gap between its ticks, in milliseconds. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { OTHER_FRAMES = 4, STACK_SIZE = 256 * 1024 };

static pthread_barrier_t parked;
static int depth;
static volatile unsigned sink;

typedef void step(int left, unsigned path);
static step *const steps[4];

static void park(void)
{
    pthread_barrier_wait(&parked);
    for (;;)
        pause();
}

#define STEP(name, number)                                              \
    __attribute__((noinline)) static void name(int left, unsigned path) \
    {                                                                   \
        if (left > 1)                                                   \
            steps[path >> 30](left - 1, path * 2654435761U + number);   \
        else                                                            \
            park();                                                     \
        sink += number;                                                 \
    }
STEP(parse, 1)
STEP(check, 2)
STEP(lower, 3)
STEP(emit, 4)

static step *const steps[4] = {parse, check, lower, emit};

/* No two threads have the same stack, so grouping saves nothing. */
static void *work(void *number)
{
    parse(depth - OTHER_FRAMES, (unsigned)(size_t)number);
    return number;
}

static double milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void time_longest_gap(const sigset_t *order)
{
    double last = milliseconds_now(), longest = 0;
    puts("ticking");
    while (sigtimedwait(order, NULL, &(struct timespec){.tv_nsec = 100000}) < 0) {
        double now = milliseconds_now();
        longest = now - last > longest ? now - last : longest;
        last = now;
    }
    printf("gap %f\n", longest);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_FAILURE;
    size_t count = strtoul(argv[1], NULL, 10), heap_size = strtoul(argv[3], NULL, 10) << 20;
    depth = (int)strtol(argv[2], NULL, 10);
    char *volatile heap = malloc(heap_size + 1);
    memset(heap, 1, heap_size + 1);
    sigset_t order;
    sigemptyset(&order);
    sigaddset(&order, SIGUSR1);
    sigprocmask(SIG_BLOCK, &order, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_barrier_init(&parked, NULL, (unsigned)count + 1);
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&(pthread_t){0}, &attributes, work, (void *)(i + 1)) != 0)
            abort();
    pthread_barrier_wait(&parked);
    setlinebuf(stdout);
    puts("ready");
    for (int number; sigwait(&order, &number) == 0;)
        time_longest_gap(&order);
    free(heap);
}
