#include "unwind/quick_step.h"

#include <errno.h>

rule look_up_rule(walk_bounds *bounds, uintptr_t pc)
{
    int saved_errno = errno;
    rule found = rule_for((frame_address){.value = pc});
    if (rule_load(found))
        note_load_checked(bounds, found);
    errno = saved_errno;
    return found;
}

bool look_up_range(walk_bounds *bounds, uintptr_t start, size_t size)
{
    int saved_errno = errno;
    bounds->readable_end = readable_range(start, size).end;
    errno = saved_errno;
    return bounds->readable_end != 0;
}

bool walk_by_steps(walk_bounds *bounds, call_site *site, void ***next)
{
    const cache_table *rules = cache_table_of(&return_rules);
    call_site at = *site;
    void **slot = *next;
    bool is_complete = false;
    for (; slot != bounds->end; slot++) {
        rule frame = current_rule(bounds, rules, at.pc);
        *slot = (void *)at.pc;
        if (UNLIKELY(!step_within(bounds, &at, frame))) {
            is_complete = kind_of_rule(frame) == RULE_OUTERMOST;
            break;
        }
    }
    *site = at;
    *next = slot + is_complete;
    return is_complete;
}

bool quick_step(call_site *at, rule frame)
{
    /* With nothing known to be readable, the step checks just what it reads. */
    return step_within(&(walk_bounds){0}, at, frame);
}
