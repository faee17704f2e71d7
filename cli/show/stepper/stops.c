#include "show/stepper/stops.h"

#include "show/stepper/contents.h"
#include "show/stepper/frames.h"
#include "show/stepper/free_run.h"
#include "show/stepper/labels.h"
#include "show/stepper/library_call.h"

#include <sys/param.h>

enum { CHANGES_PER_STEP = 10 };

bool is_full(const session *now)
{
    uint64_t scale = MAX(now->settings->max_steps, DEFAULT_MAX_STEPS);
    return now->run->steps.count >= now->settings->max_steps ||
           now->run->changes.count >= scale * CHANGES_PER_STEP;
}

void catch_up(session *now, const instruction *unfinished)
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

bool arrive(session *now, code_point *point, bool was_outside)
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

bool set_out(session *now, code_point *point, pace *how)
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
    space *process = process_of(now);
    return point ? point->code.operation != OP_RETURN
                 : module_has_code_at(process->module_at(process, pc), pc);
}

void stop_short(session *now, halt why)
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
