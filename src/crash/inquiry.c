#include "crash/inquiry.h"

#include "base/libc.h"
#include "base/shortage.h"
#include "crash/arch/arch.h"
#include "crash/fingerprint.h"
#include "crash/guard.h"
#include "crash/raw_frames.h"
#include "crash/threads.h"
#include "space/mapped_objects.h"
#include "space/self.h"
#include "trace/trace.h"

#include <sys/prctl.h>
#include <time.h>

enum { MOST_OVERTIME_MS = 200 };

const char *const lost_details_note =
    "details are missing: the reporter faulted, or ran out of time or memory";

/* Static, so that it outlives a step that is abandoned. */
static struct {
    const siginfo_t *info;
    const void *ucontext;
    bool is_crash;
    unsigned shortages;
    arena memory;
    report facts;
    crash_cause cause;
    report_thread first;
    registers first_registers;
    char first_name[THREAD_NAME_SIZE];
    buffer others, modules;
    const loaded_object *mapped_objects;
    const char *notes[2];
    bool was_cut_short, knows_all_threads, doubts_loader;
} job;

static void attempt(void (*step)(void *), void *context)
{
    job.was_cut_short |= !guard_step(step, context);
}

static void use_mapped_objects(void *unused)
{
    (void)unused;
    job.mapped_objects = job.mapped_objects ?: list_mapped_objects();
    loader_stand_in = job.mapped_objects;
}

/* As guard_step, but the kernel says what is loaded, where the loader's records may be damaged. */
static bool step_without_loader(void (*step)(void *), void *context)
{
    bool is_done = job.is_crash && guard_overtime_ms() <= 0 &&
                   guard_step(use_mapped_objects, NULL) && loader_stand_in &&
                   guard_step(step, context);
    loader_stand_in = NULL;
    return is_done;
}

typedef struct walk {
    const void *ucontext;
    frame_list trace;
} walk;

static void resolve_frames(void *context)
{
    walk *stack = context;
    stack->trace = frames_from_origin(&(stack_origin){.ucontext = stack->ucontext}, &job.memory);
}

static void list_raw_frames(void *context)
{
    walk *stack = context;
    frame_list raw = raw_frames_from_context(stack->ucontext, &job.memory);
    if (raw.count > stack->trace.count)
        stack->trace = raw;
}

static size_t frames_in_modules(frame_list trace)
{
    size_t count = 0;
    for (size_t i = 0; i < trace.count; i++)
        count += trace.frames[i]->module != NULL;
    return count;
}

static frame_list trace_of(const void *ucontext)
{
    walk stack = {.ucontext = ucontext}, again = stack;
    bool is_done = guard_overtime_ms() <= 0 && guard_step(resolve_frames, &stack);
    size_t placed = frames_in_modules(stack.trace);
    bool may_lack_module = !is_done || placed < stack.trace.count;
    if (may_lack_module && step_without_loader(resolve_frames, &again) &&
        frames_in_modules(again.trace) > placed) {
        stack = again;
        is_done = job.doubts_loader = true;
    }
    if (!is_done || stack.trace.end == WALK_OUT_OF_MEMORY) {
        job.was_cut_short = true;
        attempt(list_raw_frames, &stack);
    }
    return stack.trace;
}

static void describe_thread(report_thread *thread, registers *state, const void *ucontext)
{
    *state = registers_from_context(ucontext);
    thread->registers = state;
    thread->trace = trace_of(ucontext);
    job.was_cut_short |= ran_short_since(job.shortages);
}

static void find_cause(void *unused)
{
    (void)unused;
    fault event = fault_of(job.info, job.facts.pid);
    event.action = action_in_context(job.ucontext);
    event.space = &self_space;
    event.registers = &job.first_registers;
    event.trace = job.first.trace;
    job.cause = cause_of(&event);
    job.facts.reason = job.cause.reason;
    job.facts.has_address = job.cause.has_address;
    job.facts.address = event.address;
    /* Frames that lack their usual names would give another one. */
    if (!job.was_cut_short)
        job.facts.fingerprint = fingerprint_of(event.signal, &job.cause, event.trace);
}

const report *inquiry_begin(const siginfo_t *info, const void *ucontext, bool is_crash)
{
    memset(&job, 0, sizeof job);
    job.info = info;
    job.ucontext = ucontext;
    job.is_crash = is_crash;
    job.shortages = shortage_count;
    prctl(PR_GET_NAME, job.first_name);
    job.first = (report_thread){.id = gettid(), .name = job.first_name, .crashed = is_crash};
    job.facts = (report){.signal = info->si_signo,
                         .reason = is_crash ? NULL : "all threads, as requested",
                         .pid = getpid(),
                         .time = time(NULL),
                         .machine = &native_machine,
                         .threads = &job.first,
                         .thread_count = 1,
                         .notes = job.notes};
    describe_thread(&job.first, &job.first_registers, ucontext);
    if (is_crash)
        attempt(find_cause, NULL);
    return &job.facts;
}

static void stop_others(void *unused)
{
    (void)unused;
    job.knows_all_threads = threads_stop(&job.others) || __libc_single_threaded;
}

void inquiry_add_other_threads(void)
{
    attempt(stop_others, NULL);
    job.mapped_objects = NULL; /* they may have opened and closed libraries until now */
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
    job.modules.size = job.facts.module_count = 0;
    self_each_module(add_module, unused);
}

void inquiry_conclude(bool has_lost_details)
{
    bool is_listed = guard_step(list_modules, NULL);
    if (!is_listed || job.doubts_loader)
        is_listed |= step_without_loader(list_modules, NULL);
    if (job.was_cut_short || has_lost_details || !is_listed || ran_short_since(job.shortages))
        job.notes[job.facts.note_count++] = lost_details_note;
    if (!job.knows_all_threads)
        job.notes[job.facts.note_count++] = "threads may be missing: /proc cannot be read";
}

void inquiry_end(void)
{
    buffer_deinit(&job.others);
    buffer_deinit(&job.modules);
    arena_deinit(&job.memory);
}
