/* Steps from frame to frame by cached rules. Inline, as captures spend their time here. These
 * leave errno as it was. */
#pragma once

#include "base/hot.h"
#include "space/self.h"
#include "space/self_memory.h"
#include "unwind/rule.h"

/* A frame at a call: its return address, and its stack and frame pointers. */
typedef struct call_site {
    uintptr_t pc, sp, fp;
} call_site;

/* What seldom changes during a walk, and so need not be in registers. */
typedef struct walk_bounds {
    void **end;                /* of the room for addresses */
    uintptr_t readable_end;    /* the stack can be read from the current frame up to here */
    uint16_t checked_loads[4]; /* modules that were just seen to be still loaded */
    bool has_checked_load;
} walk_bounds;

__attribute__((cold)) rule look_up_rule(walk_bounds *bounds, uintptr_t pc);
__attribute__((cold)) bool look_up_range(walk_bounds *bounds, uintptr_t start, size_t size);

/* Adds frames at `*next` until there is no room or a step fails. True at the outermost frame; else
 * leaves `site` on the first frame that it did not add. */
bool walk_by_steps(walk_bounds *bounds, call_site *site, void ***next);

/* One step on its own. */
bool quick_step(call_site *at, rule frame);

INLINE uintptr_t read_return_address(uintptr_t slot)
{
    return without_signature(read_word_unchecked(slot));
}

INLINE uint16_t *checked_load(walk_bounds *bounds, rule frame)
{
    return &bounds->checked_loads[rule_load(frame) % COUNT_OF(bounds->checked_loads)];
}

INLINE void note_load_checked(walk_bounds *bounds, rule frame)
{
    *checked_load(bounds, frame) = rule_load(frame);
    bounds->has_checked_load = true;
}

INLINE bool rule_is_current(walk_bounds *bounds, rule frame, uintptr_t pc)
{
    if (LIKELY(!rule_load(frame)) || LIKELY(*checked_load(bounds, frame) == rule_load(frame)))
        return true;
    if (!self_load_holds(rule_load(frame), pc - 1))
        return false;
    note_load_checked(bounds, frame);
    return true;
}

INLINE rule current_rule(walk_bounds *bounds, const cache_table *rules, uintptr_t pc)
{
    rule known = cache_table_get(rules, pc);
    return LIKELY(known && rule_is_current(bounds, known, pc)) ? known : look_up_rule(bounds, pc);
}

/* False at the outermost frame, and if the general walker has to judge the frame. */
INLINE bool step_within(walk_bounds *bounds, call_site *at, rule frame)
{
    uintptr_t sp = at->sp + rule_offset(frame);
    if (kind_of_rule(frame) != RULE_FROM_SP) {
        sp = at->fp + rule_offset(frame);
        if (kind_of_rule(frame) != RULE_FROM_FP || UNLIKELY(sp < at->sp + rule_depth(frame)))
            return false;
    }
    uintptr_t lowest = sp - rule_depth(frame);
    if (UNLIKELY(sp > bounds->readable_end) && !look_up_range(bounds, lowest, rule_depth(frame)))
        return false;
    /* A branch here would often be mispredicted. */
    uintptr_t if_saved = (uintptr_t)((intptr_t)frame >> RULE_SAVES_FP_SHIFT);
    at->fp ^= (at->fp ^ read_word_unchecked(lowest)) & if_saved;
    at->pc = read_return_address(return_slot(frame, sp));
    at->sp = sp;
    return true;
}
