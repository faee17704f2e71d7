/* A report on a process, which may be this one, another one or a core file. What is unknown is NULL
 * or 0, and is left out. Signal-safe. */
#pragma once

#include "format/format.h"
#include "unwind/machine.h"

typedef struct report_thread {
    int id;
    const char *name;
    bool crashed;
    const char *state; /* in plain words: "not answering", "waits for a mutex held by thread 7" */
    int waits_for;     /* the thread that holds that mutex */
    bool is_deadlocked;
    frame_list trace;
    const registers *registers;
    detail_source details;
    /* Its stack is that of the thread before it. Text names both above one trace. */
    bool is_like_previous;
} report_thread;

typedef struct report {
    int signal;
    const char *reason;
    bool has_address;
    uint64_t address; /* that the fault was about */
    uint64_t fingerprint;
    int pid;
    int64_t time; /* seconds since 1970 */
    const machine *machine;
    const report_thread *threads; /* a crashed one comes first */
    size_t thread_count;
    const module *const *modules;
    size_t module_count;
    const char *const *notes; /* sentences about the whole, such as what is missing */
    size_t note_count;
} report;

/* A report is these two in turn. The first writes the cause and the first thread, so the other
 * threads, the modules, the notes and the fingerprint may be filled in between them. */
void print_report_start(const printer *to, const report *facts);
void print_report_rest(const printer *to, const report *facts);

/* "SIGSEGV", or "signal 35" for one that has no name. */
void write_signal_name(writer *out, int signal);
/* 2027-01-31T09:30:00Z, from seconds since 1970. */
void write_time(writer *out, int64_t time);
