/* profiler SAMPLES: captures and resolves from SIGPROF in threads that allocate, open and close
 * libraries and fork, and holds each sample against the thread's shadow stack. */
#include "frame_text.h"
#include "workload.h"

#include <cairn.h>

#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { MAX_FRAMES = 96, PRINT_EVERY = 64, COMPARE_EVERY = 8, LEAST_SHARE = 1000 };
enum { SHORT_PAUSE_NS = 8000, LONG_PAUSE_NS = 200000, LONG_PAUSE_EVERY = 32 };
enum { PLACE_COUNT = 5, WORKER_COUNT = 5, SAMPLES_PER_SHORT_ONE = 10000 };

/* Samples must land inside each of these. */
static const char *const places[PLACE_COUNT] = {"malloc", "dlopen", "dlclose", "(*entry)", "fork"};
static atomic_ulong samples, samples_inside[PLACE_COUNT], short_samples;

static _Thread_local struct {
    worker *self;
    timer_t timer;
    uint64_t random;
    int output;
} thread;

static _Noreturn void reject(const char *objection, const void *context)
{
    fprintf(stderr, "sample %lu: %s\n", (unsigned long)samples, objection);
    cairn_print_context(STDERR_FILENO, context);
    shadow_print(&thread.self->stack);
    _exit(EXIT_FAILURE);
}

/* The frames beyond the signal's own, or all of them if there is no signal. */
static size_t list_callers(cairn_frame *frames)
{
    size_t count = 0;
    const cairn_frame *frame;
    for (int up = 0; count < MAX_FRAMES && (frame = cairn_caller(up)); up++) {
        frames[count++] = *frame;
        count = frame->signal_frame ? 0 : count;
    }
    return count;
}

static size_t list_printed(const void *context, cairn_frame *frames, char *text, size_t room)
{
    lseek(thread.output, 0, SEEK_SET);
    cairn_print_context(thread.output, context);
    size_t size = (size_t)lseek(thread.output, 0, SEEK_CUR);
    ssize_t length = pread(thread.output, text, size < room ? size : room - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    return read_frames(&text, frames, MAX_FRAMES);
}

static bool has_addresses(const cairn_frame *frames, size_t count, void **addresses, int expected)
{
    int found = 0;
    for (size_t i = 0; i < count; i++)
        if (!frames[i].inlined &&
            (found == expected || frames[i].address != (uintptr_t)addresses[found++]))
            return false;
    return found == expected;
}

/* The shadow knows nothing of the C library's frames. libgcc's unwinder does, though it stops in
 * code that has no tables. */
static bool agrees_with_libgcc(void **addresses, int count)
{
    void *theirs[MAX_FRAMES];
    int end = backtrace(theirs, MAX_FRAMES), first = 0;
    while (first < end && theirs[first] != addresses[0])
        first++;
    return first < end && end - first <= count &&
           memcmp(theirs + first, addresses, (size_t)(end - first) * sizeof *theirs) == 0;
}

static void check_sample(const void *context, unsigned long number)
{
    void *addresses[MAX_FRAMES];
    cairn_frame frames[MAX_FRAMES];
    char text[16 * 1024];
    const shadow *stack = &thread.self->stack;
    errno = EDOM;
    int depth = cairn_backtrace_context(context, addresses, MAX_FRAMES);
    size_t count = list_callers(frames);
    if (errno != EDOM)
        reject("errno has changed", context);
    if (!has_addresses(frames, count, addresses, depth))
        reject("two captures differ", context);
    if (number % COMPARE_EVERY == 0 && !agrees_with_libgcc(addresses, depth))
        reject("libgcc finds other addresses", context);
    if (number % PRINT_EVERY == 0)
        count = list_printed(context, frames, text, sizeof text);
    const char *objection = shadow_objection(stack, frames, count);
    if (objection && !ends_in_start_up_code(stack, frames, count))
        reject(objection, context);
    short_samples += objection != NULL;
    bool is_inside = count && innermost_own_frame(frames, count) != frames;
    for (int i = 0; i < PLACE_COUNT; i++)
        samples_inside[i] += is_inside && shadow_is_in(stack, places[i]);
}

/* The kernel's tick limits ITIMER_PROF to a thousand a second. A timer that each sample sets anew
 * also lets the thread get on, however slow the machine. */
static void set_timer(void)
{
    bool is_long = random_below(&thread.random, LONG_PAUSE_EVERY) == 0;
    long pause_ns =
        1 + (long)random_below(&thread.random, is_long ? LONG_PAUSE_NS : SHORT_PAUSE_NS);
    timer_settime(thread.timer, 0, &(struct itimerspec){.it_value.tv_nsec = pause_ns}, NULL);
}

static void on_sample(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    int saved_errno = errno;
    check_sample(context, ++samples);
    if (!thread.self->should_stop)
        set_timer();
    errno = saved_errno;
}

/* The other threads are gone, wherever they were in cairn and in the loader. */
static bool check_child(worker *self)
{
    cairn_frame frames[MAX_FRAMES];
    return !shadow_objection(&self->stack, frames, list_callers(frames));
}

static void *run_worker(void *self)
{
    thread.self = self;
    thread.random = ~thread.self->random;
    thread.output = memfd_create("sample", 0);
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF, ._sigev_un._tid = gettid()};
    if (thread.output < 0 || timer_create(CLOCK_MONOTONIC, &event, &thread.timer) != 0)
        abort();
    set_timer();
    work(self);
    timer_delete(thread.timer);
    return NULL;
}

static bool has_enough(unsigned long wanted, const worker *workers)
{
    for (int i = 0; i < PLACE_COUNT; i++)
        if (samples_inside[i] < wanted / LEAST_SHARE)
            return false;
    return samples >= wanted && workers[0].replacements + workers[1].replacements >= 100;
}

int main(int argc, char **argv)
{
    unsigned long wanted = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    static worker workers[WORKER_COUNT] = {{.job = JOB_LOAD},
                                           {.job = JOB_LOAD},
                                           {.job = JOB_FORK},
                                           {.job = JOB_ALLOCATE},
                                           {.job = JOB_ALLOCATE}};
    backtrace(&(void *){NULL}, 1); /* loads libgcc */
    struct sigaction action = {.sa_sigaction = on_sample, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGPROF, &action, NULL);
    pthread_t threads[WORKER_COUNT];
    for (unsigned i = 0; i < WORKER_COUNT; i++) {
        workers[i].random = i + 1;
        workers[i].check_child = check_child;
        if (pthread_create(&threads[i], NULL, run_worker, &workers[i]) != 0)
            abort();
    }
    while (!has_enough(wanted, workers))
        usleep(20000);
    for (int i = 0; i < WORKER_COUNT; i++) {
        workers[i].should_stop = true;
        pthread_join(threads[i], NULL);
    }
    printf("%lu samples, of which %lu end in code with no tables\n", (unsigned long)samples,
           (unsigned long)short_samples);
    for (int i = 0; i < PLACE_COUNT; i++)
        printf("%lu inside %s\n", (unsigned long)samples_inside[i], places[i]);
    printf("%lu libraries in another's place, %lu forks\n",
           workers[0].replacements + workers[1].replacements, (unsigned long)workers[2].rounds);
    return short_samples <= samples / SAMPLES_PER_SHORT_ONE ? EXIT_SUCCESS : EXIT_FAILURE;
}
