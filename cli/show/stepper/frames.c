#include "show/stepper/frames.h"

#include "show/stepper/contents.h"
#include "show/stepper/labels.h"
#include "show/stepper/layout.h"
#include "show/stepper/library_call.h"
#include "show/stepper/objects.h"

static source_line line_of(history *run, const code_point *point)
{
    return (source_line){file_index(run, point->path ?: "?"), point->line};
}

void take_step(session *now, step_kind kind, bool is_exact)
{
    live_frame *frame = top_frame(now);
    now->progress++;
    lay_out(now, frame, is_exact);
    if (!now->is_recording)
        return;
    record_changes(now, kind == STEP_CALL || kind == STEP_ENTER);
    LIST_ADD(now->run->steps,
             (history_step){kind, frame->call, frame->layout, line_of(now->run, frame->line)});
}

/* Without a prototype, a float is passed as a double. */
static const value_type *passed_type(session *now, const user_function *function,
                                     const value_type *declared)
{
    static const value_type promoted = {.kind = TYPE_FLOAT, .name = "double", .size = 8};
    bool is_promoted = !function->traits.is_prototyped && declared->kind == TYPE_FLOAT &&
                       declared->size < promoted.size;
    return &shape_of(&now->run->shapes, is_promoted ? &promoted : declared)->type;
}

/* An optimiser may give a function that no other file can call a convention of its own. */
static bool follows_convention(const user_function *function)
{
    return !function->traits.is_optimised ||
           (function->traits.is_external && function->has_own_symbol);
}

static void describe_function(session *now, const live_frame *frame, variable_list variables)
{
    history *run = now->run;
    user_function *function = frame->function;
    size_t count = 0;
    while (count < variables.count && variables.items[count].is_argument)
        count++;
    function->argument_count = count;
    function->arguments = allocate_in(&run->memory, count, sizeof(passage));
    function->argument_names = allocate_in(&run->memory, count, sizeof(char *));
    carriers *args_in = allocate_in(&run->memory, count, sizeof *args_in);
    convention call = {.cpu = machine_of(now)};
    const value_type *returned = function->traits.result;
    bool is_known = follows_convention(function);
    function->result = is_known ? result_passage(&call, returned) : (passage){.type = returned};
    for (size_t i = 0; i < count; i++) {
        const value_type *type = passed_type(now, function, variables.items[i].value.type);
        function->argument_names[i] = variables.items[i].name;
        function->arguments[i] = is_known ? argument_passage(&call, type) : (passage){.type = type};
        args_in[i] = carriers_of(call.cpu, &function->arguments[i]);
    }
    function->pushed_size = call.stack_used;
    function->index = (uint32_t)run->functions.count;
    carriers result_in = function->result.is_in_memory ? (carriers){{"memory"}}
                                                       : carriers_of(call.cpu, &function->result);
    LIST_ADD(run->functions, (history_function){function->name, line_of(run, frame->line),
                                                returned->name, result_in, args_in, count});
    if (function->traits.is_optimised)
        add_run_note(run, "The program was built with optimisation, which removes calls and "
                          "variables and reorders lines. Build it with -O0 to see them all.");
}

static const variable_text *read_arguments(session *now, const live_frame *frame)
{
    const user_function *function = frame->function;
    variable_text *texts = allocate_in(&now->run->memory, function->argument_count, sizeof *texts);
    variable_list described =
        follows_convention(function) ? (variable_list){} : variables_of(now, frame, true);
    for (size_t i = 0; i < function->argument_count; i++) {
        const passage *way = &function->arguments[i];
        const char *text = frame->phase != PHASE_CALLED ? "<unknown>"
                           : i < described.count ? text_of_variable(now, described.items[i].value)
                           : way->is_in_memory
                               ? text_of_memory(now, way->type, frame->base + way->offset)
                               : text_of_passage(now, way);
        texts[i] = (variable_text){function->argument_names[i], way->type->name, text ?: "?"};
    }
    return texts;
}

/* The caller as it will be when the callee returns, less the arguments that it has pushed. */
static void suspend_caller(session *now, live_frame *caller, const live_frame *callee)
{
    const machine *cpu = machine_of(now);
    if (callee->phase == PHASE_CALLED) {
        caller->registers = callee->registers;
        caller->registers.known = cpu->preserved;
        caller->registers.pc = word_in(process_of(now), callee->base - cpu->word_size);
    }
    register_set(&caller->registers, cpu->sp, frame_end(callee));
    lay_out(now, caller, false);
}

static void link_to_caller(session *now, live_frame *frame, bool via_library)
{
    live_frame *caller = frame - 1;
    if (via_library) {
        uint64_t sp = caller->registers.values[machine_of(now)->sp];
        uint64_t start = frame->base - machine_of(now)->word_size;
        mark_assigned(&now->bits, start, sp > start ? sp - start : 0);
        lay_out(now, caller, true);
    } else {
        suspend_caller(now, caller, frame);
    }
    history_call *call = call_of(now, frame);
    call->parent = caller->call;
    call->caller_layout = caller->layout;
    call->caller_at = line_of(now->run, caller->line);
    if (via_library)
        call->via = now->signal_delivered ?: library_call_name(caller) ?: "the C library";
}

static void note_main_arguments(session *now, const live_frame *frame)
{
    uint64_t words[2];
    registers at_call = frame->registers;
    at_call.values[machine_of(now)->sp] = frame->base;
    read_word_arguments(process_of(now), &at_call, words, COUNT_OF(words));
    add_arguments(now, (uint32_t)words[0], words[1]);
}

static void start_recording(session *now)
{
    now->is_recording = true;
    note_change(now, 0, UINT64_MAX);
}

static live_frame *add_frame(session *now, const code_point *entry, uint64_t base,
                             const registers *state)
{
    history *run = now->run;
    uint64_t sp = base - machine_of(now)->word_size;
    LIST_ADD(now->frames, (live_frame){.function = entry->function,
                                       .base = base,
                                       .low = sp,
                                       .call = (uint32_t)run->calls.count,
                                       .layout = NO_INDEX,
                                       .line = entry,
                                       .registers = *state});
    live_frame *frame = top_frame(now);
    if (entry->function->index == NO_INDEX)
        describe_function(now, frame, variables_of(now, frame, state->pc == entry->code.address));
    mark_assigned(&now->unwatched, base, entry->function->pushed_size);
    LIST_ADD(run->calls, (history_call){.function = entry->function->index,
                                        .parent = NO_INDEX,
                                        .depth = (uint32_t)now->frames.count - 1,
                                        .first = next_step(run),
                                        .last = NO_INDEX,
                                        .base = base,
                                        .lowest = sp,
                                        .caller_layout = NO_INDEX});
    return frame;
}

void adopt_call(session *now, const code_point *call, const walked_frame *walked, bool via_library)
{
    live_frame *frame = add_frame(now, call->function->points, walked->cfa, &walked->registers);
    frame->phase = PHASE_RUNNING;
    frame->line = call;
    call_of(now, frame)->args = read_arguments(now, frame);
    if (now->frames.count > 1)
        link_to_caller(now, frame, via_library);
}

void begin_call(session *now, const code_point *entry, bool via_library)
{
    const machine *cpu = machine_of(now);
    const registers *state = &now->program.thread.registers;
    user_function *function = entry->function;
    bool is_first_call = function->index == NO_INDEX;
    uint64_t sp = state->values[cpu->sp];
    live_frame *frame = add_frame(now, entry, sp + cpu->word_size, state);
    if (is_first_call && same_text(function->name, "main") && function->argument_count >= 2)
        note_main_arguments(now, frame);
    if (!now->is_recording && same_text(function->name, now->settings->from ?: function->name))
        start_recording(now);
    if (via_library)
        mark_assigned(&now->bits, sp, frame_end(frame) - sp);
    if (now->frames.count > 1)
        link_to_caller(now, frame, via_library);
    /* The prologue's pushes move the red zone down. */
    uint64_t fresh = red_zone_size(cpu) + (uint64_t)MAX_SAVED_SLOTS * cpu->word_size;
    mark_unassigned(&now->bits, sp - fresh, fresh);
    call_of(now, frame)->args = read_arguments(now, frame);
    take_step(now, STEP_CALL, true);
}

void return_from_call(session *now)
{
    live_frame *frame = top_frame(now);
    const passage *result = &frame->function->result;
    if (result->type->kind != TYPE_VOID && now->is_recording)
        call_of(now, frame)->returned =
            result->is_in_memory ? text_of_memory(now, result->type, word_result(&frame->registers))
                                 : text_of_passage(now, result);
    frame->phase = PHASE_RETURNING;
    take_step(now, STEP_RETURN, true);
}

void end_call(session *now)
{
    live_frame *frame = top_frame(now);
    history_call *call = call_of(now, frame);
    call->is_finished = frame->phase == PHASE_RETURNING;
    call->last = next_step(now->run) - 1;
    mark_assigned(&now->unwatched, call->lowest, frame->base - call->lowest);
    drop_library_call(frame);
    if (!now->is_recording)
        now->run->calls.count--;
    now->frames.count--;
}
