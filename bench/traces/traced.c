/* Takes resolved traces deep in Duktape, below a call from libc's qsort, with cairn or, under
 * -DPEER, with libbacktrace. Prints the first trace's frames, then the time of the first trace and
 * of a later one. */
#include <bench.h>
#include <duktape.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FRAMES = 256, ROUNDS = 20, TRACES_PER_ROUND = 200 };

static struct {
    const char *function, *file;
    int line;
} frames[MAX_FRAMES];
static size_t frame_count;

static void note_frame(const char *function, const char *file, int line)
{
    if (frame_count < MAX_FRAMES && file) {
        frames[frame_count].function = function;
        frames[frame_count].file = file;
        frames[frame_count++].line = line;
    }
}

#ifdef PEER
#include <backtrace.h>

static int on_frame(void *context, uintptr_t pc, const char *file, int line, const char *function)
{
    (void)context, (void)pc;
    note_frame(function, file, line);
    return 0;
}

static void on_error(void *context, const char *message, int number)
{
    (void)context, (void)message, (void)number;
}

__attribute__((noinline)) static void take_trace(void)
{
    static struct backtrace_state *state;
    if (!state)
        state = backtrace_create_state(NULL, 1, on_error, NULL);
    backtrace_full(state, 1, on_frame, on_error, NULL);
    __asm__ volatile("");
}
#else
#include <cairn.h>

__attribute__((noinline)) static void take_trace(void)
{
    cairn_trace *trace = cairn_trace_new(1);
    const cairn_frame *frame;
    for (size_t i = 0; (frame = cairn_trace_frame(trace, i)); i++)
        note_frame(frame->function, frame->file, frame->line);
    cairn_trace_free(trace);
}
#endif

static double time_traces(int count)
{
    double start = bench_now_ns();
    for (int i = 0; i < count; i++) {
        frame_count = 0;
        take_trace();
    }
    return (bench_now_ns() - start) / count;
}

static duk_ret_t measure(duk_context *heap)
{
    (void)heap;
    double first = time_traces(1), later = first;
    for (size_t i = 0; i < frame_count; i++) {
        const char *folder_end = strrchr(frames[i].file, '/');
        const char *file = folder_end ? folder_end + 1 : frames[i].file;
        printf("%s:%d %s\n", file, frames[i].line, frames[i].function);
    }
    for (int round = 0; round < ROUNDS; round++) {
        double time = time_traces(TRACES_PER_ROUND);
        later = time < later ? time : later;
    }
    (void)fprintf(stderr, "%f %f\n", first / 1e6, later);
    return 0;
}

static int run_script(const void *a, const void *b)
{
    duk_context *heap = duk_create_heap_default();
    duk_push_c_function(heap, measure, 0);
    duk_put_global_string(heap, "measure");
    duk_eval_string(heap, "[1].forEach(function () { [1].forEach(measure); })");
    duk_destroy_heap(heap);
    return *(const int *)a - *(const int *)b;
}

int main(void)
{
    int pair[] = {2, 1};
    qsort(pair, 2, sizeof *pair, run_script);
    return 0;
}
