#include "calls/export/export.h"

#include "format/escape.h"

#include <stdlib.h>
#include <sys/param.h>

typedef struct chrome_writer {
    writer *out;
    bool is_timed;
    char **openings; /* for each function, its events up to their phase */
    char *closing;   /* and for this thread, from their time on */
    uint64_t earliest;
    uint64_t untimed_start; /* threads follow each other, as exec gives two the same ID */
} chrome_writer;

/* No two of a thread's events get the same time, since speedscope would put them in another order.
 * With no time, each call takes a microsecond. */
static void write_event(chrome_writer *to, const call *frame, const char *phase, uint64_t time)
{
    uint64_t ns = to->is_timed ? time : to->untimed_start + time * 1000;
    ns = MAX(ns, to->earliest);
    to->earliest = ns + 1;
    const char fraction[] = {'.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10),
                             (char)('0' + ns % 10)};
    write_string(to->out, to->openings[frame->function]);
    write_string(to->out, phase);
    write_decimal(to->out, ns / 1000);
    write_bytes(to->out, fraction, sizeof fraction);
    write_string(to->out, to->closing);
}

static void enter(void *context, call *frame)
{
    write_event(context, frame, "B\",\"ts\":", frame->start);
}

static void leave(void *context, call *frame)
{
    write_event(context, frame, "E\",\"ts\":", frame->start + frame->duration);
}

static char *opening_of(const recorded_function *function)
{
    char storage[256];
    writer text = writer_to_memory(storage, sizeof storage);
    write_json_string(&text, function->label);
    char *opening =
        new_string(",\n{\"name\":%s,\"ph\":\"", (const char *)allocated(writer_text(&text)));
    writer_deinit(&text);
    return opening;
}

static void write_name(writer *out, const char *kind, const recorded_thread *thread, bool is_first)
{
    write_format(out,
                 "%s\n{\"name\":\"%s_name\",\"ph\":\"M\",\"pid\":%u,\"tid\":%u,\"args\":{\"name\":",
                 is_first ? "" : ",", kind, thread->pid, thread->tid);
    write_json_string(out, thread->name);
    write_string(out, "}}");
}

void export_chrome(writer *out, recording *run)
{
    chrome_writer to = {out, run->is_timed, allocate(run->functions.count, sizeof(char *)), NULL, 0,
                        0};
    for (size_t i = 0; i < run->functions.count; i++)
        to.openings[i] = opening_of(&run->functions.items[i]);
    write_string(out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    for (size_t i = 0; i < run->threads.count; i++) {
        const recorded_thread *thread = &run->threads.items[i];
        write_name(out, "thread", thread, i == 0);
        if (thread->tid == thread->pid)
            write_name(out, "process", thread, false);
        to.untimed_start = to.earliest;
        to.earliest = 0;
        to.closing = new_string(",\"pid\":%u,\"tid\":%u}", thread->pid, thread->tid);
        replay_thread(run, thread, (call_visitor){enter, leave, &out->error}, &to);
        free(to.closing);
    }
    write_string(out, "\n]}\n");
    for (size_t i = 0; i < run->functions.count; i++)
        free(to.openings[i]);
    free(to.openings);
}
