#include "crash/reporter.h"

#include "base/libc.h"
#include "base/shortage.h"
#include "crash/arch/arch.h"
#include "crash/fingerprint.h"
#include "crash/guard.h"
#include "crash/raw_frames.h"
#include "crash/signals.h"
#include "crash/threads.h"
#include "format/report.h"
#include "format/report_file.h"
#include "space/self.h"
#include "trace/trace.h"

#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { DEFAULT_TIMEOUT_MS = 4000, MOST_OVERTIME_MS = 200, STORAGE_SIZE = 32 * 1024 };

typedef struct edition {
    writer text;
    printer printer;
    char storage[STORAGE_SIZE];
} edition;

/* Static, so that it outlives a step that is abandoned. */
static struct {
    const cairn_crash_options *options;
    const siginfo_t *info;
    const void *ucontext;
    bool is_crash;
} request;

static struct {
    arena memory;
    report facts;
    crash_cause cause;
    report_thread first;
    registers first_registers;
    char first_name[THREAD_NAME_SIZE];
    buffer others, modules;
    const char *notes[2];
    bool was_cut_short, knows_all_threads, stderr_is_lost;
    size_t sent;
} job;

/* A terminal's differs from the file's. */
static edition plain, terminal;

static edition *for_stderr(void)
{
    return terminal.printer.shows_source ? &terminal : &plain;
}

static bool attempt(void (*step)(void *), void *context)
{
    unsigned shortages = shortage_count;
    bool is_done = guard_step(step, context);
    job.was_cut_short |= !is_done || ran_short_since(shortages);
    return is_done;
}

typedef struct walk {
    const void *ucontext;
    frame_list *trace;
} walk;

static void resolve_frames(void *context)
{
    const walk *wanted = context;
    *wanted->trace = frames_from_context(wanted->ucontext, &job.memory);
}

static void list_raw_frames(void *context)
{
    const walk *wanted = context;
    frame_list raw = raw_frames_from_context(wanted->ucontext, &job.memory);
    if (raw.count > wanted->trace->count)
        *wanted->trace = raw;
}

static void describe_thread(report_thread *thread, registers *state, const void *ucontext)
{
    *state = registers_from_context(ucontext);
    thread->registers = state;
    walk wanted = {ucontext, &thread->trace};
    if (guard_overtime_ms() > 0 || !attempt(resolve_frames, &wanted) ||
        thread->trace.end == WALK_OUT_OF_MEMORY) {
        job.was_cut_short = true;
        attempt(list_raw_frames, &wanted);
    }
}

static void find_cause(void *unused)
{
    (void)unused;
    const siginfo_t *info = request.info;
    fault event = {.signal = info->si_signo,
                   .code = info->si_code,
                   .address = (uintptr_t)info->si_addr,
                   .sender = info->si_pid,
                   .system_call = info->si_syscall,
                   .pid = job.facts.pid,
                   .action = action_in_context(request.ucontext),
                   .space = &self_space,
                   .registers = &job.first_registers,
                   .trace = job.first.trace};
    job.cause = cause_of(&event);
    job.facts.reason = job.cause.reason;
    job.facts.has_address = job.cause.has_address;
    job.facts.address = event.address;
    /* Frames that lack their usual names would give another one. */
    if (!job.was_cut_short)
        job.facts.fingerprint = fingerprint_of(event.signal, &job.cause, event.trace);
}

static void describe_own_thread(void)
{
    prctl(PR_GET_NAME, job.first_name);
    job.first =
        (report_thread){.id = gettid(), .name = job.first_name, .crashed = request.is_crash};
    job.facts = (report){.signal = request.info->si_signo,
                         .reason = request.is_crash ? NULL : "all threads, as requested",
                         .pid = getpid(),
                         .time = time(NULL),
                         .machine = &native_machine,
                         .threads = &job.first,
                         .thread_count = 1,
                         .notes = job.notes};
    describe_thread(&job.first, &job.first_registers, request.ucontext);
    if (request.is_crash)
        attempt(find_cause, NULL);
}

static void stop_others(void *unused)
{
    (void)unused;
    job.knows_all_threads = threads_stop(&job.others) || __libc_single_threaded;
}

static void describe_others(void)
{
    attempt(stop_others, NULL);
    const other_thread *others = job.others.data;
    size_t count = job.others.size / sizeof *others;
    report_thread *threads = arena_array(&job.memory, count + 1, sizeof *threads);
    registers *states = arena_array(&job.memory, count + 1, sizeof *states);
    if (!threads || !states) {
        job.was_cut_short |= count > 0;
        return;
    }
    threads[0] = job.first;
    for (size_t i = 0; i < count; i++) {
        const other_thread *other = &others[i];
        report_thread *thread = &threads[i + 1];
        *thread = (report_thread){.id = (int)other->id,
                                  .name = other->name[0] ? other->name : NULL,
                                  .state = other->signal ? "crashed too" : NULL};
        if (!other->ucontext)
            thread->state = "not answering";
        else if (guard_overtime_ms() > MOST_OVERTIME_MS)
            thread->state = "not examined in time";
        else
            describe_thread(thread, &states[i], other->ucontext);
    }
    job.facts.threads = threads;
    job.facts.thread_count = count + 1;
}

static void add_module(module *loaded, void *unused)
{
    (void)unused;
    const module **slot = buffer_extend(&job.modules, sizeof(const module *));
    if (slot) {
        *slot = loaded;
        job.facts.modules = job.modules.data;
        job.facts.module_count++;
    }
}

static void list_modules(void *unused)
{
    self_each_module(add_module, unused);
}

static void add_notes(void)
{
    if (job.was_cut_short)
        job.notes[job.facts.note_count++] =
            "details are missing: the reporter faulted, or ran out of time or memory";
    if (!job.knows_all_threads)
        job.notes[job.facts.note_count++] = "threads may be missing: /proc cannot be read";
}

typedef struct printing {
    void (*print)(const printer *, const report *);
    const printer *to;
    report facts;
} printing;

static void run_printing(void *context)
{
    const printing *part = context;
    part->print(part->to, &part->facts);
}

/* If a name, a source file or the user's own formatter faults, the part is printed again with less,
 * and at last with no frames. */
static void print_part(edition *into, void (*print)(const printer *, const report *))
{
    size_t start = into->text.size;
    printing part = {print, &into->printer, job.facts};
    if (attempt(run_printing, &part))
        return;
    into->text.size = start;
    into->printer.format.format_frame = NULL;
    into->printer.folder[0] = '\0';
    if (attempt(run_printing, &part))
        return;
    into->text.size = start;
    report_thread bare = job.first;
    bare.trace = (frame_list){0};
    part.facts.threads = &bare;
    part.facts.thread_count = 1;
    attempt(run_printing, &part);
}

static void print_editions(void (*print)(const printer *, const report *))
{
    print_part(&plain, print);
    if (for_stderr() != &plain)
        print_part(&terminal, print);
}

static void send_to_stderr(void *unused)
{
    (void)unused;
    const writer *text = &for_stderr()->text;
    if (job.stderr_is_lost)
        return;
    job.stderr_is_lost = true; /* should the step be abandoned */
    job.stderr_is_lost = send_report(STDERR_FILENO, text->text + job.sent, text->size - job.sent);
    job.sent = text->size;
}

static void append_to_file(void *unused)
{
    (void)unused;
    report_file_append(plain.text.text, plain.text.size);
}

static void call_back(void *unused)
{
    (void)unused;
    const char *text = writer_text(&plain.text);
    cairn_crash crash = {.signal = job.facts.signal,
                         .reason = job.cause.reason,
                         .fingerprint = job.facts.fingerprint,
                         .report = text ? text : "",
                         .siginfo = request.info,
                         .ucontext = request.ucontext};
    request.options->callback(&crash, request.options->context);
}

static void prepare_to_die(void *unused)
{
    (void)unused;
    note_qemu();
}

static void edition_init(edition *into, int fd)
{
    into->text = writer_to_memory(into->storage, sizeof into->storage);
    printer_init(&into->printer, &into->text, fd, request.options->format);
}

static void prepare(void *unused)
{
    (void)unused;
    edition_init(&plain, -1);
    edition_init(&terminal, STDERR_FILENO);
    job.stderr_is_lost = report_file_is_stderr();
}

static void write_report(void)
{
    memset(&job, 0, sizeof job);
    terminal.printer.shows_source = false;
    attempt(prepare, NULL);
    describe_own_thread();
    print_editions(print_report_start);
    /* JSON is one line, which is better written at once. Nobody waits for a dump's start. */
    if (request.is_crash && plain.printer.format.style != CAIRN_STYLE_JSON)
        guard_step(send_to_stderr, NULL);
    describe_others();
    if (!request.is_crash)
        threads_release(0);
    attempt(list_modules, NULL);
    add_notes();
    print_editions(print_report_rest);
    guard_step(append_to_file, NULL);
    guard_step(send_to_stderr, NULL);
    if (request.is_crash && request.options->callback)
        guard_step(call_back, NULL);
    if (request.is_crash)
        guard_step(prepare_to_die, NULL);
    writer_deinit(&plain.text);
    writer_deinit(&terminal.text);
    buffer_deinit(&job.others);
    buffer_deinit(&job.modules);
    arena_deinit(&job.memory);
}

static void on_private_signal(int signal, siginfo_t *info, void *ucontext)
{
    (void)signal;
    if (!turn_is_mine())
        threads_answer(ucontext, 0);
    else if (info->si_code == SI_TIMER)
        guard_abandon_step();
}

void report_signal(const cairn_crash_options *options, const siginfo_t *info, const void *ucontext,
                   bool is_crash)
{
    request.options = options;
    request.info = info;
    request.ucontext = ucontext;
    request.is_crash = is_crash;
    private_signal_claim(on_private_signal, info->si_signo);
    guard_run(write_report, options->timeout_ms ? options->timeout_ms : DEFAULT_TIMEOUT_MS);
}
