#include "show/stepper/free_run.h"

#include "show/stepper/frames.h"
#include "show/stepper/layout.h"
#include "show/stepper/objects.h"
#include "unwind/tables.h"

#include <stdlib.h>

void start_free_run(session *now)
{
    while (now->frames.count)
        end_call(now);
    forget_blocks(now);
    arena_deinit(&now->bits.memory);
    now->bits = (shadow){};
    break_only_at(&now->program.code, now->settings->from);
    now->is_running_free = true;
    add_run_note(now->run,
                 "The way to %s was long, so it was not followed: the variables of its callers are "
                 "unknown until they change, and earlier heap blocks are not shown.",
                 now->settings->from);
}

static void find_saved_slots(session *now, live_frame *frame)
{
    const machine *cpu = machine_of(now);
    uint64_t fp = frame->registers.values[cpu->fp];
    frame_rules rules;
    find_frame_rules(now->program.code.program, frame->registers.pc - 1, &rules);
    for (uint8_t number = 0; rules.result == TABLE_FOUND && number < GENERAL_COUNT; number++) {
        cfi_rule rule = rules.row.registers[number];
        uint8_t role = number == cpu->fp ? SLOT_SAVED_FRAME_POINTER : SLOT_SAVED_REGISTER;
        /* gcc gives an expression where it has realigned the stack. */
        if (number == cpu->fp && rule.kind == CFI_AT_EXPRESSION)
            rule = (cfi_rule){CFI_AT_OFFSET, (int32_t)(fp - frame->base)};
        if (rule.kind == CFI_AT_OFFSET && cpu->preserved >> number & 1)
            frame->saved[frame->saved_count++] = (saved_slot){rule.value, role, number};
    }
}

/* Nobody knows which of its locals have been assigned, or what its gaps hold. */
static void hide_locals(session *now, live_frame *frame)
{
    lay_out(now, frame, false);
    const frame_layout *layout = layout_numbered(now->run, frame->layout);
    for (const frame_slot *slot = layout->slots; slot < layout->slots + layout->slot_count; slot++)
        if (slot->role >= SLOT_LOCAL && slot->offset < 0)
            mark_unassigned(slot->role == SLOT_OUT_OF_SCOPE ? &now->bits : &now->unwatched,
                            frame->base + (uint64_t)slot->offset, slot->size);
}

bool end_free_run(session *now)
{
    subject *program = &now->program;
    frame_buffer frames = {};
    walk_end end;
    now->is_running_free = false;
    read_mappings(&program->process, &program->thread);
    walked_stack stack = walk_thread(space_of(program), &program->thread, &frames, &end);
    break_only_at(&program->code, NULL);
    bool via_library = true;
    for (size_t i = stack.count; i-- > 1;) {
        const walked_frame *walked = &stack.frames[i];
        const code_point *call =
            point_around(&program->code, lookup_address(walked->where.address));
        bool is_users = call && walked->cfa;
        if (is_users) {
            adopt_call(now, call, walked, via_library);
            find_saved_slots(now, top_frame(now));
            hide_locals(now, top_frame(now));
        } else if (top_frame(now)) {
            top_frame(now)->is_in_unseen_call = true;
        }
        via_library = !is_users;
    }
    free(frames.items);
    return via_library;
}
