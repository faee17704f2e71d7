#include "inspect/thread.h"

#include "unwind/walker.h"

static walk_end walk_frames(space *process, const registers *innermost, frame_buffer *frames)
{
    walker walk;
    if (!walker_init(&walk, process, innermost, true))
        return walk.end;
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
    *end = thread->machine ? walk_frames(process, &thread->registers, frames) : WALK_COMPLETE;
    return (walked_stack){.frames = frames->items,
                          .count = frames->count,
                          .vector_state = thread->vector_state,
                          .thread_pointer = thread->thread_pointer};
}
