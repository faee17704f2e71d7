#include "trace/trace.h"

#include "base/shortage.h"
#include "space/self.h"

enum { USUAL_DEPTH = 64, DEPTH_GROWTH = 16 };

void capture_whole_stack(capture *stack, const stack_origin *origin, buffer *overflow)
{
    for (;;) {
        if (origin->ucontext)
            capture_from_context(stack, origin->ucontext);
        else
            capture_from_call(stack, &origin->site);
        if (stack->end != WALK_FULL || stack->capacity == MAX_STACK_FRAMES)
            return;
        size_t capacity = stack->capacity * DEPTH_GROWTH;
        capacity = capacity < MAX_STACK_FRAMES ? capacity : MAX_STACK_FRAMES;
        if (!buffer_reserve(overflow, capacity * sizeof(void *))) {
            stack->end = WALK_OUT_OF_MEMORY;
            return;
        }
        *stack = (capture){.addresses = overflow->data, .capacity = capacity};
    }
}

static bool add_frames(buffer *list, const frame_group *group, const frame_group *callee)
{
    if (!group || !buffer_reserve(list, group->count * sizeof(void *)))
        return false;
    for (size_t i = first_frame_after(group, callee); i < group->count; i++)
        buffer_append(list, &(const cairn_frame *){&group->frames[i]}, sizeof(void *));
    return true;
}

frame_list frames_from_origin(const stack_origin *origin, arena *memory)
{
    /* Not on the stack, which may be a small signal stack. */
    capture stack = {.addresses = arena_array(memory, USUAL_DEPTH, sizeof(void *)),
                     .capacity = USUAL_DEPTH};
    if (!stack.addresses)
        return (frame_list){.end = WALK_OUT_OF_MEMORY};
    buffer overflow = {0}, list = {0};
    capture_whole_stack(&stack, origin, &overflow);
    located_address where;
    const frame_group *group = NULL;
    for (size_t i = 0; i < stack.count; i++) {
        where = i == 0 && origin->ucontext ? locate_exact_address(stack.addresses[i])
                                           : locate_address(stack.addresses[i], i ? &where : NULL);
        const frame_group *callee = group;
        group = frames_at(&self_space, where);
        if (!add_frames(&list, group, callee)) {
            stack.end = WALK_OUT_OF_MEMORY;
            break;
        }
    }
    frame_list frames = {arena_copy(memory, list.data, list.size), list.size / sizeof(void *),
                         stack.end};
    buffer_deinit(&overflow);
    buffer_deinit(&list);
    return frames.frames ? frames : (frame_list){.end = WALK_OUT_OF_MEMORY};
}

const frame_group *frames_at_lasting_address(const void *address)
{
    /* Spares finding the module. */
    static cache groups;
    const frame_group *group = (const frame_group *)cache_get(&groups, (uintptr_t)address);
    if (group)
        return group;
    unsigned shortages = shortage_count;
    group = frames_at(&self_space, locate_address(address, NULL));
    if (group && !ran_short_since(shortages))
        cache_put(&groups, &process_arena, (uintptr_t)address, (uintptr_t)group);
    return group;
}
