#include "crash/raw_frames.h"

#include "space/self.h"
#include "unwind/capture.h"

enum { MAX_FRAMES = 128 };

frame_list raw_frames_from_context(const void *ucontext, arena *memory)
{
    void *addresses[MAX_FRAMES];
    capture stack = {.addresses = addresses, .capacity = MAX_FRAMES};
    capture_from_context(&stack, ucontext);
    cairn_frame *frames = arena_array(memory, stack.count, sizeof *frames);
    const cairn_frame **list = arena_array(memory, stack.count, sizeof(const cairn_frame *));
    if (!frames || !list)
        return (frame_list){.end = WALK_OUT_OF_MEMORY};
    located_address where;
    for (size_t i = 0; i < stack.count; i++) {
        where = i ? locate_address(addresses[i], &where) : locate_exact_address(addresses[i]);
        frames[i] = frame_without_names(&self_space, where);
        list[i] = &frames[i];
    }
    return (frame_list){list, stack.count, stack.end};
}
