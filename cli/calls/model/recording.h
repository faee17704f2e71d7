/* The model of a recording, which every report, graph and export reads: its functions and threads,
 * and each thread's calls as a well-nested stream. Memory grows with the number of functions and
 * the depth of the calls, not with their number. A damaged file ends the command with a message.
 *
 * Times are nanoseconds from the start of the run. In a recording with no time the clock counts the
 * thread's calls instead, so that durations still weigh one call against another. */
#pragma once

#include "calls/model/file_format.h"
#include "io/memory.h"

typedef struct recorded_function {
    const char *name;   /* any bytes; "module+0x1139" if it has no symbol */
    const char *file;   /* NULL if unknown */
    const char *module; /* NULL if unknown */
    uint32_t line;      /* 0 if unknown */
    const char *label;  /* printable UTF-8 that no other function has: "helper (list.c)" */
} recorded_function;

/* Its source file, or else its module. */
static inline const char *function_path(const recorded_function *function)
{
    return function->file ?: function->module ?: "?";
}

/* A process that calls exec goes on as a new thread. */
typedef struct recorded_thread {
    uint32_t pid, tid;
    const char *name;
    uint64_t end_ticks;
    LIST_OF(uint64_t) blocks; /* where its events are */
} recorded_thread;

typedef struct recorded_site {
    uint32_t function;
    uint32_t frame_bytes;
    uint8_t flags; /* site_flags */
    bool is_defined;
} recorded_site;

typedef struct recording {
    const char *path;
    const char *command;
    const char *filters; /* the options that left calls out, or NULL */
    bool is_timed;
    recording_end end;
    double hook_ns;     /* about what recording added to each call */
    uint64_t paused_ns; /* and what it added to all of them together, when it had more to do */
    LIST_OF(recorded_function) functions;
    LIST_OF(recorded_thread) threads; /* in the order of their first calls */

    bool shows_progress; /* on a terminal; turn it off if that would run into the output */

    /* For replay_thread. */
    int fd;
    uint64_t size, event_bytes, replayed_bytes;
    uint64_t start_ticks;
    uint64_t tick_ns; /* in fixed point */
    LIST_OF(recorded_site) sites;
    LIST_OF(uint8_t) block;
} recording;

/* NULL stands for cairn.rec. Says on standard error if the recording stops before the run did. */
recording *recording_open(const char *path);
void recording_close(recording *run);

/* Why it stops before the run did, as a phrase; NULL if it does not. */
const char *recording_end_text(const recording *run);

typedef enum call_end {
    CALL_RETURNED,
    CALL_ABANDONED,  /* by longjmp, an exception or pthread_exit */
    CALL_SUSPENDED,  /* its coroutine gave way; it may be resumed */
    CALL_UNFINISHED, /* its process or the recording ended first */
} call_end;

#define NO_FUNCTION UINT32_MAX

typedef struct call {
    uint32_t function; /* an index into `functions` */
    uint32_t depth;    /* 1 for the outermost */
    uint32_t frame_bytes;
    uint8_t flags;   /* site_flags: `frame_bytes` is its own if it is measured and not inlined */
    bool is_resumed; /* it began earlier, in a coroutine or before a fork, and is not a new call */
    uint8_t end;     /* call_end */
    uint64_t stack_bytes; /* in use on its stack, from the outermost call there to its own frame */
    uint64_t start;
    uint64_t duration;    /* with its callees; known on leaving */
    uint64_t callee_time; /* of those that have been left */
    uint64_t note;        /* the visitor's own; it starts as 0 */
} call;

/* `frame[-1]` is the caller, and so on down to a stand-in of depth 0, whose function is
 * NO_FUNCTION. They may move between visits. */
typedef struct call_visitor {
    void (*enter)(void *context, call *frame);
    void (*leave)(void *context, call *frame);
    const int *error; /* if not NULL, the replay ends early once this is set */
} call_visitor;

/* Visits one thread's calls in order. Each that is entered is left. May be repeated. */
void replay_thread(recording *run, const recorded_thread *thread, call_visitor visitor,
                   void *context);

static inline uint64_t self_time(const call *frame)
{
    return frame->duration - frame->callee_time;
}
