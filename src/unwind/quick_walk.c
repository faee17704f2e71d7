#include "unwind/quick_walk.h"

#include "unwind/last_stack.h"

/* Keeping the last stack costs a little, so a thread that gains nothing by it pauses. */
enum { POOR_WALKS_BEFORE_PAUSE = 16, PAUSED_WALKS = 200, TRIAL_WALKS = 3 };

static _Thread_local struct {
    last_stack *last;
    bool is_busy; /* a signal handler must leave the interrupted walk's last stack alone */
    uint8_t poor_walks;
} thread;

/* A walk that turns the last stack into the current one. The frames so far are either the fresh
 * ones or, while it follows the last stack, those from `kept` to `unused`. */
typedef struct merge {
    walk_bounds *bounds;
    last_stack *last;
    call_site at;
    void **next;
    rule inner; /* like that of the frame before `at`, in kind, load and return slot */
    seen_frame *fresh_end, *kept, *unused;
    size_t reused;
} merge;

INLINE seen_frame *hinted_frame(const merge *m)
{
    return (seen_frame *)((char *)m->last->frames + m->last->hints[hint_index(m->at.sp)]);
}

INLINE bool is_at(const merge *m, const seen_frame *seen)
{
    return (((seen->pc ^ m->at.pc) | (seen->sp ^ m->at.sp)) == 0) & (seen >= m->unused);
}

/* Entering a library that can be unloaded takes a check, and so does a frame pointer. */
INLINE uintptr_t pc_slot_of(const merge *m, rule frame)
{
    rule compared = frame & RULE_LOAD_MASK ? RULE_KIND_MASK | RULE_LOAD_MASK : RULE_KIND_MASK;
    bool follows = (m->inner & compared) == (rule_of_kind(RULE_FROM_SP) | (frame & RULE_LOAD_MASK));
    return follows ? return_slot(m->inner, m->at.sp) : (uintptr_t)&no_pc;
}

INLINE void add_fresh(merge *m, rule frame, uintptr_t pc_slot)
{
    *m->fresh_end++ = (seen_frame){m->at.pc, pc_slot, m->at.sp, frame};
    *m->next++ = (void *)m->at.pc;
}

INLINE void leave_last_stack(merge *m)
{
    while (m->kept != m->unused)
        *m->fresh_end++ = *m->kept++;
}

/* Moves the frames so far to right before `outer`, as far as they fit. */
INLINE void join(merge *m, seen_frame *outer)
{
    last_stack *last = m->last;
    leave_last_stack(m);
    for (seen_frame *fresh = m->fresh_end; fresh != last->fresh && LIKELY(outer != last->frames);) {
        *--outer = *--fresh;
        last->hints[hint_index(fresh->sp)] = (uint16_t)((char *)outer - (char *)last->frames);
    }
    m->kept = outer;
    m->fresh_end = last->fresh;
}

/* Brings the frame pointer up to date, after the frames from `first` to `end` were passed. */
INLINE void restore_fp(merge *m, const seen_frame *first, const seen_frame *end)
{
    for (uintptr_t caller_sp = m->at.sp; end != first; caller_sp = (--end)->sp)
        if (end[-1].rule & RULE_SAVES_FP) {
            m->at.fp = read_word_unchecked(caller_sp - rule_depth(end[-1].rule));
            return;
        }
}

/* The common case, in few registers: new frames that need no frame pointer and no check. */
INLINE void pass_plain_frames(merge *m)
{
    const cache_table *rules = cache_table_of(&return_rules);
    while (m->next != m->bounds->end && !is_at(m, hinted_frame(m))) {
        rule frame = cache_table_get(rules, m->at.pc);
        uintptr_t caller_sp = m->at.sp + rule_offset(frame);
        if (UNLIKELY((frame ^ m->inner) & (RULE_KIND_MASK | RULE_LOAD_MASK)) ||
            UNLIKELY(caller_sp > m->bounds->readable_end))
            break;
        add_fresh(m, frame, return_slot(m->inner, m->at.sp));
        if (!CALL_PUSHES_RETURN_ADDRESS)
            m->inner = frame;
        m->at.sp = caller_sp;
        m->at.pc = read_return_address(return_slot(frame, caller_sp));
    }
}

INLINE bool is_still_there(const seen_frame *seen, void **address)
{
    uintptr_t pc = seen->pc;
    if (read_return_address(seen->pc_slot) != pc)
        return false;
    *address = (void *)pc;
    return true;
}

/* How many callers of `seen` the stack still holds. Stores their addresses. */
INLINE size_t count_same_callers(const seen_frame *seen, void **addresses, size_t room)
{
    enum { GROUP = 4 };
    size_t count = 0;
    for (; count + GROUP <= room; count += GROUP) {
#pragma GCC unroll 4
        for (size_t i = 0; i < GROUP; i++)
            if (UNLIKELY(!is_still_there(&seen[count + i + 1], &addresses[count + i])))
                return count + i;
    }
    while (count < room && is_still_there(&seen[count + 1], &addresses[count]))
        count++;
    return count;
}

/* Adds `seen` and its unchanged callers, and stays on the last of them. */
INLINE rule follow_last_stack(merge *m, seen_frame *seen, const seen_frame *passed)
{
    const seen_frame *passed_end = m->fresh_end;
    if (seen != m->unused || m->kept == m->unused)
        join(m, seen);
    seen->pc_slot = pc_slot_of(m, seen->rule);
    *m->next++ = (void *)m->at.pc;
    size_t count = count_same_callers(seen, m->next, (size_t)(m->bounds->end - m->next));
    const seen_frame *outer = seen + count;
    m->next += count;
    m->reused += count + 1;
    m->unused = seen + count + 1;
    if (UNLIKELY(kind_of_rule(outer->rule) != RULE_OUTERMOST)) {
        restore_fp(m, passed, passed_end);
        m->at.pc = outer->pc;
        m->at.sp = outer->sp;
        restore_fp(m, seen, outer);
    }
    return outer->rule;
}

/* Adds one frame or more, stays on the last, and returns its rule; 0 if it could not add that. */
INLINE rule add_frames(merge *m)
{
    const seen_frame *passed = m->fresh_end;
    if (kind_of_rule(m->inner) == RULE_FROM_SP && m->kept == m->unused)
        pass_plain_frames(m);
    if (UNLIKELY(m->next == m->bounds->end)) {
        restore_fp(m, passed, m->fresh_end);
        return 0;
    }
    seen_frame *seen = hinted_frame(m);
    if (LIKELY(is_at(m, seen) && rule_is_current(m->bounds, seen->rule, m->at.pc)))
        return follow_last_stack(m, seen, passed);
    restore_fp(m, passed, m->fresh_end);
    rule frame = current_rule(m->bounds, cache_table_of(&return_rules), m->at.pc);
    if (UNLIKELY(kind_of_rule(frame) > RULE_OUTERMOST))
        return 0;
    leave_last_stack(m);
    add_fresh(m, frame, pc_slot_of(m, frame));
    return frame;
}

/* Other stacks, such as a coroutine's, can be unmapped between two walks. */
INLINE bool is_on_own_stack(const walk_bounds *bounds)
{
    return bounds->readable_end == known_stack.end;
}

/* As walk_by_steps. */
INLINE bool walk_with_last_stack(walk_bounds *bounds, call_site *site, void ***next)
{
    last_stack *last = thread.last;
    merge m = {bounds,      last,        *site,       *next, rule_of_kind(RULE_FROM_SP),
               last->fresh, last->first, last->first, 0};
    while ((m.inner = add_frames(&m)) && UNLIKELY(kind_of_rule(m.inner) != RULE_OUTERMOST)) {
        bool has_stepped = step_within(bounds, &m.at, m.inner);
        m.next -= !has_stepped;
        if (UNLIKELY(!has_stepped || !is_on_own_stack(bounds)))
            break;
    }
    if (UNLIKELY(m.fresh_end != last->fresh))
        join(&m, &last->frames[LAST_STACK_CAPACITY]);
    last->first = m.kept;
    thread.poor_walks = 2 * m.reused < (size_t)(m.next - *next) ? thread.poor_walks + 1 : 0;
    *next = m.next;
    if (LIKELY(kind_of_rule(m.inner) == RULE_OUTERMOST))
        return true;
    *site = m.at;
    return false;
}

INLINE bool should_use_last_stack(const walk_bounds *bounds)
{
    if (UNLIKELY(thread.poor_walks >= POOR_WALKS_BEFORE_PAUSE)) {
        if (++thread.poor_walks > POOR_WALKS_BEFORE_PAUSE + PAUSED_WALKS)
            thread.poor_walks = POOR_WALKS_BEFORE_PAUSE - TRIAL_WALKS;
        return false;
    }
    return !thread.is_busy && is_on_own_stack(bounds);
}

INLINE void set_busy(bool is_busy)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread.is_busy = is_busy;
    atomic_signal_fence(memory_order_seq_cst);
}

bool quick_walk(capture *stack, call_site *at)
{
    void **next = stack->addresses + stack->count, **end = stack->addresses + stack->capacity;
    walk_bounds bounds = {.readable_end = known_stack.end};
    if (UNLIKELY(at->sp < known_stack.start || at->sp >= known_stack.end))
        look_up_range(&bounds, at->sp, 1);
    bool is_complete = false;
    if (LIKELY(should_use_last_stack(&bounds))) {
        set_busy(true);
        bounds.end = end - next > LAST_STACK_CAPACITY ? next + LAST_STACK_CAPACITY : end;
        if (LIKELY(thread.last) || (thread.last = claim_last_stack()))
            is_complete = walk_with_last_stack(&bounds, at, &next);
        set_busy(false);
    }
    if (UNLIKELY(!is_complete)) {
        void **rest = next;
        bounds.end = end;
        is_complete = walk_by_steps(&bounds, at, &rest);
        next = rest;
        if (!is_complete && next == end)
            stack->end = WALK_FULL;
    }
    stack->count = (size_t)(next - stack->addresses);
    stack->is_mixed |= bounds.has_checked_load;
    return is_complete || next == end;
}
