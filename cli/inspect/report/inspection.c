#include "inspect/report/inspection.h"

#include "crash/fingerprint.h"
#include "files/unpack.h"
#include "inspect/report/groups.h"
#include "inspect/report/locks.h"
#include "inspect/report/resolved_thread.h"

#include <signal.h>
#include <stdlib.h>

printer report_printer(writer *out, int fd, bool is_json)
{
    printer to;
    printer_init(&to, out, fd,
                 &(cairn_format){.style = is_json ? CAIRN_STYLE_JSON : CAIRN_STYLE_AUTO});
    return to;
}

bool is_failed_fetch(const fault *cause, const registers *state)
{
    return (cause->signal == SIGSEGV || cause->signal == SIGBUS) && cause->code > 0 &&
           cause->code != SI_KERNEL && cause->address == state->pc;
}

/* The frames from the one that a handler interrupted; none if it is not on the stack. */
static frame_list frames_from_pc(frame_list trace, uint64_t pc)
{
    while (trace.count && !(trace.frames[0]->exact && trace.frames[0]->address == pc))
        trace.frames++, trace.count--;
    return trace;
}

/* A handler that only tidies up and raises the signal again would hide the cause. So would the
 * kernel's own SIGSEGV, when a full stack has no room for the handler. */
static fault first_fault(const inspection *subject, const report_thread *thread)
{
    fault event = *subject->cause;
    event.registers = thread->registers;
    event.trace = thread->trace;
    const handled_fault *handled = subject->handled;
    if (!handled || handled->cause.signal != event.signal ||
        (event.code > 0 && event.code != SI_KERNEL))
        return event;
    fault first = handled->cause;
    first.registers = &handled->registers;
    first.trace = frames_from_pc(thread->trace, handled->registers.pc);
    return first.trace.count ? first : event;
}

static void add_cause(report *facts, const inspection *subject, arena *memory)
{
    fault event = first_fault(subject, facts->threads);
    event.space = &subject->foreign->space;
    crash_cause cause = cause_of(&event);
    facts->signal = event.signal;
    facts->reason = string_in(memory, cause.reason);
    facts->has_address = cause.has_address;
    facts->address = event.address;
    facts->fingerprint = fingerprint_of(event.signal, &cause, event.trace);
}

static bool shows_values(const inspection *subject, size_t index)
{
    return subject->scope == VALUES_OF_ALL || (subject->scope == VALUES_OF_FIRST_THREAD && !index);
}

static report_thread *describe_threads(const inspection *subject, unwinding *shared,
                                       const lock_waits *waits)
{
    size_t count = subject->threads->count;
    report_thread *threads = allocate_in(&shared->memory, count, sizeof *threads);
    for (size_t i = 0; i < count; i++) {
        stopped_thread *thread = &subject->threads->items[i];
        bool has_crashed = subject->cause && !i;
        if (has_crashed)
            thread->registers.fetch_failed = is_failed_fetch(subject->cause, &thread->registers);
        resolved_thread resolved = resolve_thread(shared, thread, shows_values(subject, i));
        const lock_wait *wait = &waits->of_thread[i];
        threads[i] = (report_thread){.id = thread->id,
                                     .name = *thread->name ? thread->name : NULL,
                                     .crashed = has_crashed,
                                     .state = thread->state ?: wait->text,
                                     .waits_for = wait->holder_id,
                                     .is_deadlocked = wait->is_deadlocked,
                                     .trace = resolved.trace,
                                     .registers = thread->machine ? &thread->registers : NULL,
                                     .details = resolved.details};
    }
    return threads;
}

/* The first deadlock is the headline, unless a signal is. */
static string_list add_deadlocks(report *facts, const lock_waits *waits, arena *memory)
{
    string_list notes = {0};
    for (size_t i = 0; i < waits->deadlock_count; i++) {
        if (i || facts->signal) {
            LIST_ADD(notes, waits->deadlocks[i]);
            continue;
        }
        char *both = new_string("%s%s%s", facts->reason ?: "", facts->reason ? "; " : "",
                                waits->deadlocks[i]);
        facts->reason = string_in(memory, both);
        free(both);
    }
    return notes;
}

/* The stacks of several threads reach all over the library that they sleep in, and decompressing
 * its debug data is then most of a report's time. */
static void unpack_ahead(foreign_space *foreign, const thread_list *threads)
{
    for (size_t i = 0; threads->count > 1 && i < threads->count; i++) {
        const region *mapped = region_at(foreign, threads->items[i].registers.pc);
        foreign_module *loaded = mapped ? mapped->module : NULL;
        if (loaded && !loaded->is_unpacked && module_binary(&loaded->base)) {
            unpack_debug_data(module_binary(&loaded->base));
            loaded->is_unpacked = true;
        }
    }
}

void print_inspection(const printer *to, const inspection *subject)
{
    foreign_space *foreign = subject->foreign;
    unwinding shared = {foreign, subject->values, .source_around = subject->source_around};
    unpack_ahead(foreign, subject->threads);
    lock_waits waits = find_lock_waits(&foreign->space, subject->threads, &shared.memory);
    report_thread *threads = describe_threads(subject, &shared, &waits);
    if (to->format.style != CAIRN_STYLE_JSON)
        group_like_threads(threads, subject->threads->count);
    report facts = {.reason = subject->reason,
                    .pid = subject->pid,
                    .time = subject->time,
                    .machine = foreign->space.machine,
                    .threads = threads,
                    .thread_count = subject->threads->count,
                    .modules = (const module *const *)foreign->modules.items,
                    .module_count = foreign->modules.count};
    if (subject->cause)
        add_cause(&facts, subject, &shared.memory);
    string_list notes = add_deadlocks(&facts, &waits, &shared.memory);
    for (size_t i = 0; i < foreign->notes.count; i++)
        LIST_ADD(notes, foreign->notes.items[i]);
    facts.notes = notes.items;
    facts.note_count = notes.count;
    print_report_start(to, &facts);
    print_report_rest(to, &facts);
    free(notes.items);
    unwinding_deinit(&shared);
}
