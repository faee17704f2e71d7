#include "inspect/thread.h"

#include "unwind/walker.h"

/* glibc's clone has no tables from its system call on, as the two threads return from that on
 * different stacks. For the parent the last rules still hold, and the child has no caller. */
static void bridge_clone(walker *walk, const stopped_thread *thread)
{
    if (walk->rules.result != TABLE_MISSING || !thread->before_call)
        return;
    frame_rules before;
    find_frame_rules(walk->where.module, thread->before_call, &before);
    if (before.result == TABLE_FOUND) {
        walk->rules = before;
        walk->kind = thread->has_returned_zero ? FRAME_OUTERMOST : FRAME_WITH_TABLES;
    }
}

static walk_end walk_frames(space *process, const stopped_thread *thread, frame_buffer *frames)
{
    walker walk;
    if (!walker_init(&walk, process, &thread->registers, true))
        return walk.end;
    bridge_clone(&walk, thread);
    do {
        if (frames->count == MAX_WALKED_FRAMES)
            return WALK_FULL;
        uint64_t cfa;
        if (!walker_cfa(&walk, &cfa))
            cfa = 0;
        LIST_ADD(*frames,
                 (walked_frame){.where = walk.where, .registers = walk.registers, .cfa = cfa});
    } while (walker_step(&walk));
    return walk.end == WALK_BAD_TABLES && walk.lacks_register ? WALK_UNKNOWN_REGISTER : walk.end;
}

walked_stack walk_thread(space *process, const stopped_thread *thread, frame_buffer *frames,
                         walk_end *end)
{
    frames->count = 0;
    process->signature_mask = thread->signature_mask ?: process->signature_mask;
    *end = thread->machine ? walk_frames(process, thread, frames) : WALK_COMPLETE;
    return (walked_stack){.frames = frames->items,
                          .count = frames->count,
                          .vector_state = thread->vector_state,
                          .thread_pointer = thread->thread_pointer};
}
