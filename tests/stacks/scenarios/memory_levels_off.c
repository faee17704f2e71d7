/* Neither resident memory nor address space grows with the number of traces or of threads. */
// compilers: gcc
// levels: -O2
// flags(cross): -DBRIEF
// flags(qemu): -DEMULATED
// once: ^levelled off$
// run: ./program traces
// run: ./program threads
#include "scenario.h"

#include <pthread.h>

#ifdef BRIEF
enum { TRACES_PER_ROUND = 10000, THREADS_PER_ROUND = 100 };
#else
enum { TRACES_PER_ROUND = 100000, THREADS_PER_ROUND = 1000 };
#endif
enum { ROUNDS = 10, SLACK_PAGES = 128 };

typedef struct {
    long mapped, resident;
} pages;

#ifdef EMULATED
/* qemu-user shows the program its own mappings, but statm counts the emulator too. */
static pages pages_used(void)
{
    pages used = {0};
    FILE *file = fopen("/proc/self/maps", "r");
    for (char line[1024], *rest; file && fgets(line, sizeof line, file);) {
        unsigned long start = strtoul(line, &rest, 16);
        used.mapped += (long)(strtoul(rest + 1, NULL, 16) - start) / getpagesize();
    }
    CHECK(used.mapped > 0 && fclose(file) == 0);
    return used;
}
#else
static pages pages_used(void)
{
    char text[128], *rest;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fgets(text, sizeof text, file));
    fclose(file);
    long mapped = strtol(text, &rest, 10);
    return (pages){mapped, strtol(rest, NULL, 10)};
}
#endif

static NOINLINE void trace_at_depth(int depth)
{
    if (depth > 0) {
        KEEP(trace_at_depth(depth - 1));
        return;
    }
    cairn_trace *trace = cairn_trace_new(0);
    CHECK(strcmp(cairn_trace_frame(trace, 0)->function, __func__) == 0);
    cairn_trace_free(trace);
}

static void *trace_in_thread(void *nothing)
{
    trace_at_depth(3);
    return nothing;
}

static void take_traces(void)
{
    for (int i = 0; i < TRACES_PER_ROUND; i++)
        trace_at_depth(i % 8);
}

static void start_threads(void)
{
    for (int i = 0; i < THREADS_PER_ROUND; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, trace_in_thread, NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    }
}

int main(int argc, char **argv)
{
    void (*run_round)(void) = IS_CASE("traces") ? take_traces : start_threads;
    run_round();
    pages before = pages_used();
    for (int i = 1; i < ROUNDS; i++)
        run_round();
    pages after = pages_used();
    CHECK(after.mapped - before.mapped < SLACK_PAGES);
    CHECK(after.resident - before.resident < SLACK_PAGES);
    puts("levelled off");
    return 0;
}
