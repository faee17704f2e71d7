#include "trace/caller.h"

#include "space/self.h"
#include "trace/trace.h"

#include <cairn/log.h>

#include <errno.h>

enum { USUAL_DEPTH = 32 };

static const cairn_frame *frame_in(const capture *stack, size_t up)
{
    located_address where;
    for (size_t i = 0; i < stack->count; i++) {
        if (stack->is_mixed)
            where = locate_address(stack->addresses[i], i ? &where : NULL);
        const frame_group *group = stack->is_mixed ? frames_at(&self_space, where)
                                                   : frames_at_lasting_address(stack->addresses[i]);
        if (!group || up < group->count)
            return group ? &group->frames[up] : NULL;
        up -= group->count;
    }
    return NULL;
}

const cairn_frame *frame_above(const call_site *site, size_t up)
{
    int saved_errno = errno;
    void *usual[USUAL_DEPTH];
    capture stack = {.addresses = usual, .capacity = up < USUAL_DEPTH ? up + 1 : USUAL_DEPTH};
    buffer overflow = {0};
    if (up < USUAL_DEPTH)
        capture_from_call(&stack, site);
    else
        capture_whole_stack(&stack, &(stack_origin){.site = *site}, &overflow);
    const cairn_frame *frame = frame_in(&stack, up);
    if (overflow.data)
        buffer_deinit(&overflow);
    errno = saved_errno;
    return frame;
}

const cairn_frame *(cairn_caller)(int up)
{
    return up < 0 ? NULL : frame_above(&CALL_SITE(), (size_t)up);
}
