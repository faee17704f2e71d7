/* The two functions that -finstrument-functions calls. Each has three speeds: the plain call, which
 * is straight-line code; any call that plainly nests in the last; and the slow path. */
#include "nesting.h"

#define NOINLINE static __attribute__((noinline))

#define HOOK_PARAMETERS uintptr_t function, uintptr_t returns_to, uintptr_t sp, uintptr_t fp
#define HOOK_ARGUMENTS function, returns_to, sp, fp
#define HOOK_CALL ((hook_call){function, returns_to, hook_return_address(sp), sp, fp})

typedef enum outcome { ENTRY = 0, RETURN = 1, IS_COMMITTED = 2 } outcome;

/* `held` is the lane that the hook has just let go of, if any. */
NOINLINE void finish_slowly(HOOK_PARAMETERS, lane *held, outcome state)
{
    bool is_recorded = state & IS_COMMITTED;
    if (held && held->interrupted == sp && !release_interrupted_lane(held))
        is_recorded = false;
    if (!is_recorded && (current_lane || !link_is_off))
        run_slow_path(state & RETURN ? record_return : record_entry, &HOOK_CALL);
}

INLINE void hold(lane *to, uintptr_t sp)
{
    to->busy = sp;
    atomic_signal_fence(memory_order_seq_cst);
}

INLINE void let_go(HOOK_PARAMETERS, lane *to, outcome state)
{
    atomic_signal_fence(memory_order_seq_cst);
    to->busy = 0;
    if (UNLIKELY(!(state & IS_COMMITTED) || to->interrupted))
        finish_slowly(HOOK_ARGUMENTS, to, state);
}

NOINLINE void enter_nested(HOOK_PARAMETERS, lane *to)
{
    lane_position at = position_of(to);
    const shadow_frame *top = top_frame(to, at);
    const site *entered = known_site(&HOOK_CALL);
    outcome state = ENTRY;
    if (entered && has_room(to, at) && at < to->deepest) {
        shadow_frame frame = new_frame(entered, sp, returns_to);
        if (follows_top(top, &frame)) {
            append_entry(to, frame, gap_below(top, &frame), EVENT_ENTER);
            state |= IS_COMMITTED;
        }
    }
    let_go(HOOK_ARGUMENTS, to, state);
}

NOINLINE void return_nested(HOOK_PARAMETERS, lane *to)
{
    lane_position at = position_of(to);
    bool fits = has_room(to, at) && returns_from_top(top_frame(to, at), &HOOK_CALL);
    if (fits)
        append_return(to);
    let_go(HOOK_ARGUMENTS, to, fits ? RETURN | IS_COMMITTED : RETURN);
}

/* False if the event needs its long form. So it does in a lane without LANE_HAS_COUNTER, whose
 * ticks are nowhere near the counter. */
INLINE bool commit_short(lane *to, lane_position next, uint32_t event, size_t size,
                         uint64_t ticks_limit, int ticks_shift)
{
    if (LIKELY(to->mode & LANE_TIMED)) {
        uint64_t now = read_counter(), ticks = now - to->ticks;
        if (UNLIKELY(ticks >= ticks_limit))
            return false;
        to->ticks = now;
        event |= (uint32_t)ticks << ticks_shift;
    } else {
        size--;
    }
    memcpy(to->chunk.data + (uint32_t)next, &event, sizeof event);
    commit(to, next + size);
    return true;
}

INLINE bool enter_plainly(lane *to, uintptr_t function, uintptr_t returns_to, uintptr_t sp,
                          bool is_filtered)
{
    uintptr_t pc = hook_return_address(sp), gap = 0;
    const site *entered = atomic_load_explicit(recent_site(pc), memory_order_acquire);
    lane_position at = position_of(to);
    shadow_frame *top = top_frame(to, at);
    if (UNLIKELY(!entered || entered->pc != pc || entered->function != function ||
                 sp + entered->quick_step != top->sp || !has_room(to, at) || at >= to->deepest))
        return false;
    shadow_frame frame = new_frame(entered, sp, returns_to);
    if (is_filtered)
        apply_filters(to, top, &frame, &gap);
    top[1] = frame;
    if (frame.flags & IS_HIDDEN) {
        commit(to, at + ONE_FRAME);
        return true;
    }
    return !gap && !(frame.flags & OWES_STACK) &&
           commit_short(to, at + ONE_FRAME, entered->short_entry, ENTRY_SIZE, ENTRY_TICKS_LIMIT,
                        ENTRY_TICKS_SHIFT);
}

INLINE void enter(HOOK_PARAMETERS, lane *to, bool is_filtered)
{
    if (LIKELY(enter_plainly(to, function, returns_to, sp, is_filtered)))
        let_go(HOOK_ARGUMENTS, to, ENTRY | IS_COMMITTED);
    else
        enter_nested(HOOK_ARGUMENTS, to);
}

NOINLINE void enter_filtered(HOOK_PARAMETERS, lane *to)
{
    enter(HOOK_ARGUMENTS, to, true);
}

INLINE bool return_plainly(lane *to, uintptr_t function, uintptr_t returns_to, uintptr_t sp)
{
    lane_position at = position_of(to);
    const shadow_frame *top = top_frame(to, at);
    if (UNLIKELY(top->site->function != function || !has_room(to, at) ||
                 entry_sp(top, sp, hook_return_address(sp) == returns_to) != top->sp))
        return false;
    if (UNLIKELY(top->flags & IS_HIDDEN)) {
        commit(to, at - ONE_FRAME);
        return true;
    }
    return commit_short(to, at - ONE_FRAME, RETURN_TAG, RETURN_SIZE, RETURN_TICKS_LIMIT,
                        RETURN_TICKS_SHIFT);
}

HOOK_BODY on_entry(uintptr_t function, uintptr_t returns_to, uintptr_t sp,
                   const uintptr_t *saved_fp)
{
    lane *to = current_lane;
    if (UNLIKELY(!to || to->busy)) {
        finish_slowly(function, returns_to, sp, *saved_fp, NULL, ENTRY);
        return;
    }
    hold(to, sp);
    if (UNLIKELY(to->mode & LANE_FILTERED))
        enter_filtered(function, returns_to, sp, *saved_fp, to);
    else
        enter(function, returns_to, sp, *saved_fp, to, false);
}

HOOK_BODY on_return(uintptr_t function, uintptr_t returns_to, uintptr_t sp,
                    const uintptr_t *saved_fp)
{
    lane *to = current_lane;
    if (UNLIKELY(!to || to->busy)) {
        finish_slowly(function, returns_to, sp, *saved_fp, NULL, RETURN);
        return;
    }
    hold(to, sp);
    if (LIKELY(return_plainly(to, function, returns_to, sp)))
        let_go(function, returns_to, sp, *saved_fp, to, RETURN | IS_COMMITTED);
    else
        return_nested(function, returns_to, sp, *saved_fp, to);
}

DEFINE_HOOK(__cyg_profile_func_enter, on_entry)
DEFINE_HOOK(__cyg_profile_func_exit, on_return)
