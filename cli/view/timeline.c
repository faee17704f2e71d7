/* The timeline: each thread's calls, with the short ones merged. */
#include "view/view.h"

#include "format/escape.h"

#include <stdlib.h>

enum { MAX_SPANS = 200000 };

/* One call, or neighbouring short calls with all that they called. */
typedef struct span {
    uint64_t start, end;
    uint64_t calls;
    uint64_t stack_bytes; /* the most */
    uint32_t thread;
    uint32_t function; /* NO_FUNCTION if the neighbours differ */
    uint32_t depth, deepest;
} span;

typedef struct timeline {
    LIST_OF(span) spans; /* thread by thread, each after its callees */
    uint64_t shortest;   /* a call that is shorter than this is merged */
    size_t limit;
    uint32_t thread;
} timeline;

static void absorb(span *into, const span *other)
{
    into->calls += other->calls;
    if (other->deepest > into->deepest)
        into->deepest = other->deepest;
    if (other->stack_bytes > into->stack_bytes)
        into->stack_bytes = other->stack_bytes;
}

static span *last_on_thread(timeline *line, uint32_t thread)
{
    span *last = line->spans.count ? &line->spans.items[line->spans.count - 1] : NULL;
    return last && last->thread == thread ? last : NULL;
}

/* The list ends with the callees of `next`, and before them comes its neighbour, if it has one. */
__attribute__((always_inline)) static inline void add_span(timeline *line, span next)
{
    if (next.end - next.start < line->shortest) {
        span *last;
        for (; (last = last_on_thread(line, next.thread)) && last->depth > next.depth;
             line->spans.count--)
            absorb(&next, last);
        if (last && last->depth == next.depth && next.end - last->start < line->shortest) {
            absorb(last, &next);
            last->end = next.end;
            if (last->function != next.function)
                last->function = NO_FUNCTION;
            return;
        }
    }
    LIST_ADD(line->spans, next);
}

/* Each thread and each call under way may hold a span that nothing can be merged with. */
static void coarsen(timeline *line, size_t unmergeable)
{
    while (line->spans.count > MAX_SPANS * 3 / 4 + unmergeable && line->shortest < UINT64_MAX / 2) {
        size_t count = line->spans.count;
        line->shortest += line->shortest / 2 + 1;
        line->spans.count = 0;
        for (size_t i = 0; i < count; i++)
            add_span(line, line->spans.items[i]);
    }
    line->limit = MAX_SPANS + 2 * unmergeable;
}

static void enter(void *context, call *frame)
{
    (void)context;
    (void)frame;
}

static void leave(void *context, call *frame)
{
    timeline *line = context;
    add_span(line, (span){.start = frame->start,
                          .end = frame->start + frame->duration,
                          .calls = !frame->is_resumed,
                          .stack_bytes = frame->stack_bytes,
                          .thread = line->thread,
                          .function = frame->function,
                          .depth = frame->depth,
                          .deepest = frame->depth});
    if (line->spans.count > line->limit)
        coarsen(line, line->thread + frame->depth);
}

/* Returns the first span of the next thread. */
static const span *write_thread(writer *out, const recorded_thread *thread, const span *first,
                                const span *end)
{
    write_format(out, "{\"pid\":%u,\"tid\":%u", thread->pid, thread->tid);
    write_json_member(out, "name", thread->name);
    write_string(out, ",\"spans\":[");
    const span *each = first;
    for (; each < end && each->thread == first->thread; each++)
        write_format(out, "%s[%d,%u,%llu,%llu,%llu,%u,%llu]", each == first ? "" : ",",
                     (int32_t)each->function, each->depth, (unsigned long long)each->start,
                     (unsigned long long)(each->end - each->start), (unsigned long long)each->calls,
                     each->deepest - each->depth, (unsigned long long)each->stack_bytes);
    write_string(out, "]}");
    return each;
}

void write_timeline(writer *out, recording *run)
{
    timeline line = {.limit = MAX_SPANS};
    for (; line.thread < run->threads.count; line.thread++)
        replay_thread(run, &run->threads.items[line.thread], (call_visitor){enter, leave, NULL},
                      &line);
    if (line.spans.count > MAX_SPANS)
        coarsen(&line, line.thread);
    write_format(out, "{\"shortest\":%llu,\"threads\":[", (unsigned long long)line.shortest);
    const span *first = line.spans.items, *end = first + line.spans.count;
    for (const span *next = first; next < end;) {
        write_string(out, next == first ? "" : ",");
        next = write_thread(out, &run->threads.items[next->thread], next, end);
    }
    write_string(out, "]}");
    free(line.spans.items);
}
