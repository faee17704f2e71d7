#include "trace/trace.h"

#include "base/shortage.h"
#include "space/self.h"

enum { USUAL_DEPTH = 256, DEPTH_GROWTH = 16 };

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

/* Puts each address's group of frames in its place. Returns how many frames those hold. */
static size_t resolve_in_place(capture *stack, bool is_first_exact)
{
    size_t count = 0;
    located_address where;
    for (size_t i = 0; i < stack->count; i++) {
        where = i == 0 && is_first_exact ? locate_exact_address(stack->addresses[i])
                                         : locate_address(stack->addresses[i], i ? &where : NULL);
        const frame_group *group = frames_at(&self_space, where);
        if (!group) {
            stack->count = i;
            stack->end = WALK_OUT_OF_MEMORY;
            break;
        }
        stack->addresses[i] = (void *)group;
        count += group->count;
    }
    return count;
}

frame_list frames_from_origin(const stack_origin *origin, arena *memory)
{
    /* Not on the stack, which may be a small signal stack. */
    capture stack = {.addresses = arena_array(memory, USUAL_DEPTH, sizeof(void *)),
                     .capacity = USUAL_DEPTH};
    if (!stack.addresses)
        return (frame_list){.end = WALK_OUT_OF_MEMORY};
    buffer overflow = {0};
    capture_whole_stack(&stack, origin, &overflow);
    size_t most = resolve_in_place(&stack, origin->ucontext != NULL), count = 0;
    const cairn_frame **frames = arena_array(memory, most, sizeof(void *));
    for (size_t i = 0; frames && i < stack.count; i++) {
        const frame_group *group = stack.addresses[i], *callee = i ? stack.addresses[i - 1] : NULL;
        for (size_t level = first_frame_after(group, callee); level < group->count; level++)
            frames[count++] = &group->frames[level];
    }
    buffer_deinit(&overflow);
    return (frame_list){frames, count, frames ? stack.end : WALK_OUT_OF_MEMORY};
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
