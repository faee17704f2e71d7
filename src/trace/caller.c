#include "trace/caller.h"

#include "space/self.h"
#include "trace/trace.h"

#include <cairn/log.h>

#include <errno.h>

enum { USUAL_DEPTH = 32 };

static const cairn_frame *frame_in(const capture *stack, size_t up)
{
    located_address where;
    const frame_group *callee = NULL;
    for (size_t i = 0; i < stack->count; i++) {
        if (stack->is_mixed)
            where = locate_address(stack->addresses[i], i ? &where : NULL);
        const frame_group *group = stack->is_mixed ? frames_at(&self_space, where)
                                                   : frames_at_lasting_address(stack->addresses[i]);
        if (!group)
            return NULL;
        up += first_frame_after(group, callee);
        if (up < group->count)
            return &group->frames[up];
        up -= group->count;
        callee = group;
    }
    return NULL;
}

__attribute__((noinline)) static const cairn_frame *frame_in_whole_stack(const call_site *site,
                                                                         size_t up)
{
    void *usual[USUAL_DEPTH];
    capture stack = {.addresses = usual, .capacity = COUNT_OF(usual)};
    buffer overflow = {0};
    capture_whole_stack(&stack, &(stack_origin){.site = *site}, &overflow);
    const cairn_frame *frame = frame_in(&stack, up);
    buffer_deinit(&overflow);
    return frame;
}

/* An address nearly always stands for one frame or more. The exception is a function in two parts.
 */
const cairn_frame *frame_above(const call_site *site, size_t up)
{
    int saved_errno = errno;
    void *usual[USUAL_DEPTH];
    capture stack = {.addresses = usual, .capacity = up < USUAL_DEPTH ? up + 1 : USUAL_DEPTH};
    capture_from_call(&stack, site);
    const cairn_frame *frame = frame_in(&stack, up);
    if (!frame && stack.end == WALK_FULL)
        frame = frame_in_whole_stack(site, up);
    errno = saved_errno;
    return frame;
}

const cairn_frame *(cairn_caller)(int up)
{
    return up < 0 ? NULL : frame_above(&CALL_SITE(), (size_t)up);
}
