#include "show/stepper/stepper.h"

#include "inspect/run_reports.h"
#include "io/message.h"
#include "show/stepper/contents.h"
#include "show/stepper/ending.h"
#include "show/stepper/frames.h"
#include "show/stepper/free_run.h"
#include "show/stepper/layout.h"
#include "show/stepper/library_call.h"
#include "show/stepper/objects.h"
#include "values/entries/libdw.h"

#include <stdlib.h>
#include <sys/param.h>

enum { CHANGES_PER_STEP = 10, LEAST_FOLLOWED_STEPS = 20000 };

/* How the program is to go on. */
typedef struct course {
    pace how;
    bool has_signal; /* it is delivered at the next stop where the stack is whole */
    bool delivers;
    siginfo_t signal;
} course;

static const registers *registers_of(const session *now)
{
    return &now->program.thread.registers;
}

static bool is_full(const session *now)
{
    uint64_t scale = MAX(now->settings->max_steps, DEFAULT_MAX_STEPS);
    return now->run->steps.count >= now->settings->max_steps ||
           now->run->changes.count >= scale * CHANGES_PER_STEP;
}

/* Takes in what the instructions since the last stop have done. */
static void catch_up(session *now, const instruction *unfinished)
{
    lookahead *ahead = &now->ahead;
    address_range repeated = lookahead_finish(ahead, unfinished);
    note_write(now, repeated.start, repeated.end - repeated.start);
    for (size_t i = 0; i < ahead->stores.count; i++)
        note_store(now, &ahead->stores.items[i]);
    ahead->stores.count = 0;
}

/* Drops the frames that have returned, or that longjmp or a tail call has left. */
static void drop_ended_frames(session *now, const code_point *point, bool was_outside)
{
    const machine *cpu = machine_of(now);
    live_frame *frame = top_frame(now);
    if (frame && frame->phase == PHASE_RETURNING) {
        bool is_direct = !call_of(now, frame)->via;
        end_call(now);
        if (top_frame(now))
            top_frame(now)->awaits_back_step = is_direct;
    }
    bool is_entry = point == point->function->points;
    uint64_t sp = registers_of(now)->values[cpu->sp] + (is_entry ? cpu->word_size : 0);
    while ((was_outside || is_entry) && top_frame(now) && top_frame(now)->base <= sp)
        end_call(now);
}

static bool is_same_line(const code_point *a, const code_point *b)
{
    return a->line == b->line && a->path == b->path;
}

static void step_if_room(session *now, step_kind kind, bool is_exact)
{
    if (!is_full(now))
        take_step(now, kind, is_exact);
}

/* An instruction that comes round again with no step between is in a loop on one line. */
static void step_in_frame(session *now, live_frame *frame, code_point *point)
{
    if (frame->awaits_back_step && !point->is_cleanup) {
        frame->awaits_back_step = false;
        step_if_room(now, STEP_BACK, false);
    }
    bool is_new_line = point->begins_row && !is_same_line(point, frame->line);
    if (frame->phase == PHASE_CALLED && point >= (frame->function->body ?: point)) {
        frame->phase = PHASE_RUNNING;
        step_if_room(now, STEP_ENTER, true);
        is_new_line = true;
    }
    is_new_line |= point->seen_at_step == now->progress + 1;
    if (frame->phase == PHASE_RUNNING && is_new_line && point->line) {
        frame->line = point;
        if (point->code.operation != OP_RETURN)
            step_if_room(now, STEP_LINE, true);
    }
    point->seen_at_step = now->progress + 1;
    const machine *cpu = machine_of(now);
    if (point->code.operation == OP_RETURN && !is_full(now) &&
        frame->registers.values[cpu->sp] + cpu->word_size == frame->base)
        return_from_call(now);
}

/* longjmp and gcc's get_pc_thunk change even registers that a call must keep. */
static uint64_t kept_registers(const session *now)
{
    const live_frame *frame = top_frame(now);
    uint64_t kept = 0;
    for (unsigned number = 0; frame && number < GENERAL_COUNT; number++)
        kept |= (uint64_t)(frame->registers.values[number] == registers_of(now)->values[number])
                << number;
    return kept & machine_of(now)->preserved;
}

/* False if the program is where no frame of ours can be. */
static bool arrive(session *now, code_point *point, bool was_outside)
{
    bool via_library = now->is_running_free ? end_free_run(now) : was_outside;
    drop_ended_frames(now, point, was_outside);
    if (was_outside) {
        console_update(&now->program.console);
        resume_from_library(now);
    }
    bool is_entry = point == point->function->points;
    if (was_outside)
        forget_registers(&now->ahead, is_entry ? 0 : kept_registers(now));
    if (is_entry)
        begin_call(now, point, via_library);
    now->signal_delivered = NULL;
    live_frame *frame = top_frame(now);
    if (!frame || frame->function != point->function)
        return false;
    if (!is_entry)
        drop_library_call(frame);
    frame->registers = *registers_of(now);
    step_in_frame(now, frame, point);
    return true;
}

/* Only the first instruction's breakpoint is out, so a jump back to it needs a stop before it. */
static void foresee_run(session *now, code_point *first)
{
    user_code *code = &now->program.code;
    live_frame *frame = top_frame(now);
    now->ahead.is_in_prologue = frame->phase == PHASE_CALLED;
    for (code_point *next = first; next->code.size; next++) {
        bool is_transfer = next->code.operation >= OP_CALL;
        if (next != first && next->has_breakpoint)
            break;
        if ((next != first && is_transfer && direct_target(&next->code) == first->code.address) ||
            !foresee(&now->ahead, &next->code)) {
            set_breakpoint(code, next);
            break;
        }
        if (is_transfer)
            break;
    }
    note_saved_slots(now, frame);
}

/* Gets ready to go on from a stop. False if the next call cannot be followed. */
static bool set_out(session *now, code_point *point, pace *how)
{
    user_code *code = &now->program.code;
    const instruction *first = &point->code;
    lift_breakpoint(code, point);
    lookahead_start(&now->ahead, registers_of(now));
    bool leaves = first->operation >= OP_CALL && first->operation != OP_RETURN;
    uint64_t target = leaves ? foresee_target(&now->ahead, first) : 0;
    const live_frame *frame = top_frame(now);
    if (leaves && !user_function_at(code, target)) {
        *how = IN_LIBRARY;
        return first->operation != OP_CALL || begin_library_call(now, point, target);
    }
    if (leaves && target != first->address)
        set_breakpoint(code, point_at(code, target));
    bool returns_outside =
        first->operation == OP_RETURN && (now->frames.count == 1 || call_of(now, frame)->via);
    *how = returns_outside ? IN_LIBRARY : target == first->address ? ONE_INSTRUCTION : IN_USER_CODE;
    foresee_run(now, point);
    return true;
}

/* Whether the innermost frame's return instruction has run, and led to code. */
static bool has_returned(session *now, const code_point *point)
{
    uint64_t pc = registers_of(now)->pc;
    space *process = space_of(&now->program);
    return point ? point->code.operation != OP_RETURN
                 : module_has_code_at(process->module_at(process, pc), pc);
}

/* The program has been stopped between breakpoints, by a signal or for good. */
static void stop_short(session *now, halt why)
{
    const code_point *point = point_at(&now->program.code, registers_of(now)->pc);
    live_frame *frame = top_frame(now);
    bool is_in_frame = point && frame && point->function == frame->function;
    catch_up(now, is_in_frame ? &point->code : NULL);
    if (frame && frame->phase == PHASE_RETURNING) {
        if (why != HALT_FATAL_SIGNAL || has_returned(now, point)) {
            end_call(now);
            return;
        }
        frame->phase = PHASE_CALLED;
        call_of(now, frame)->returned = NULL;
    } else if (is_in_frame && !frame->library) {
        frame->registers = *registers_of(now);
    }
}

static bool is_fault(const siginfo_t *signal)
{
    return is_fault_signal(signal->si_signo) && signal->si_code > 0;
}

/* A handler runs as if a library had called it, so all breakpoints must be in place. */
static void deliver(session *now, course *next)
{
    lift_breakpoint(&now->program.code, NULL);
    now->signal_delivered = signal_text(now->run, "signal ", next->signal.si_signo);
    next->how = IN_LIBRARY;
    next->has_signal = false;
    next->delivers = true;
}

static void take_signal(session *now, course *next)
{
    next->signal = now->program.signal;
    next->has_signal = true;
    if (is_fault(&next->signal))
        stop_short(now, HALT_CAUGHT_SIGNAL);
    if (is_fault(&next->signal) || next->how == IN_LIBRARY)
        deliver(now, next);
}

/* False when the run is over. */
static bool take_trap(session *now, course *next)
{
    subject *program = &now->program;
    code_point *point = point_at(&program->code, registers_of(now)->pc);
    if (!now->progress) {
        read_mappings(&program->process, &program->thread);
        console_find_streams(&program->console, &program->process.foreign);
    }
    arena_clear(&now->scratch);
    catch_up(now, NULL);
    if (!point || !arrive(now, point, next->how == IN_LIBRARY)) {
        set_ending(now, "unsupported",
                   "The program jumped into a function that was not running: a return address may "
                   "have been overwritten. cairn stopped it here.");
        return false;
    }
    if (is_full(now)) {
        describe_limit(now);
        return false;
    }
    const live_frame *frame = top_frame(now);
    if (!now->is_recording && now->progress > MAX(now->settings->max_steps, LEAST_FOLLOWED_STEPS)) {
        start_free_run(now);
        next->how = IN_LIBRARY;
    } else if (next->has_signal && frame->phase == PHASE_RUNNING && point->has_breakpoint &&
               !frame->awaits_back_step) {
        point->seen_at_step = 0;
        deliver(now, next);
    } else if (!set_out(now, point, &next->how)) {
        set_ending(now, "unsupported",
                   "cairn show cannot follow %s, so it stopped the program here.",
                   library_call_name(frame));
        return false;
    }
    return true;
}

static void take_last_halt(session *now, halt why)
{
    bool has_memory = why != HALT_GONE && why != HALT_NEW_PROGRAM;
    stop_short(now, why);
    if (has_memory) {
        console_update(&now->program.console);
        resume_from_library(now);
    }
    describe_halt(now, why);
    if (has_memory && top_frame(now))
        take_step(now, STEP_END, true);
}

static void follow(session *now)
{
    for (course next = {.how = IN_LIBRARY};;) {
        halt why = subject_resume(&now->program, next.how, next.delivers ? &next.signal : NULL);
        next.delivers = false;
        if (why == HALT_CAUGHT_SIGNAL) {
            take_signal(now, &next);
        } else if (why != HALT_TRAP) {
            take_last_halt(now, why);
            return;
        } else if (!take_trap(now, &next)) {
            return;
        }
    }
}

static void check_code(const user_code *code, const char *name, const char *from)
{
    if (!code->functions.count)
        fail("%s has no debug data for C code: build it with -O0 -g, or give cairn its C files",
             name);
    bool is_there = !from;
    for (size_t i = 0; i < code->functions.count; i++)
        is_there |= same_text(code->functions.items[i].name, from);
    if (!is_there)
        fail("%s has no function named %s", name, from);
}

static void prepare(session *now, char **words)
{
    history *run = now->run;
    subject *program = &now->program;
    const char *name = run->command.items[0];
    if (!libdw_load())
        exit(EXIT_FAILURE);
    subject_start(program, words, now->settings->output_fd, now->settings->timeout);
    run->machine = program->thread.machine;
    console_init(&program->console, run, space_of(program), now->settings->encoding);
    restrict_view(now);
    now->values = value_reader_new(&now->visible, NULL);
    now->ahead = (lookahead){.process = space_of(program), .bits = &now->bits};
    module *executable = subject_module(program);
    if (!executable || !module_binary(executable))
        fail("cannot read the file of %s", name);
    user_code_init(&program->code, executable, now->values, program->thread.id);
    check_code(&program->code, name, now->settings->from);
    find_globals(now);
}

void step_through(history *run, char **words, const show_settings *settings)
{
    static session now;
    now = (session){.settings = settings, .run = run};
    history_init(run);
    for (char **word = words; *word; word++)
        LIST_ADD(run->command, word == words ? basename(*word) : *word);
    prepare(&now, words);
    follow(&now);
    subject_end(&now.program);
    if (now.is_running_free && same_text(run->ending.kind, "stuck"))
        fail("%s was not called within %g seconds; --timeout allows more", settings->from,
             settings->timeout);
    if (!run->steps.count)
        fail("%s was never called. %s", settings->from ?: "main", run->ending.text);
    while (now.frames.count)
        end_call(&now);
    if (now.program.has_forked)
        add_run_note(run, "The program forked. Its child ran on its own, and is not shown.");
}
