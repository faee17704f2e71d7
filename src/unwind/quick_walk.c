#include "unwind/quick_walk.h"

#include "space/self_memory.h"
#include "unwind/last_stack.h"

#include <errno.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline))
#define RARE static __attribute__((noinline, cold))

enum { WORD = sizeof(uintptr_t) };

/* Keeping the last stack costs a little, so a thread that gains nothing by it pauses. */
enum { POOR_WALKS_BEFORE_PAUSE = 8, PAUSED_WALKS = 120 };

static _Thread_local struct {
    last_stack *last;
    bool is_busy; /* a signal handler must leave the interrupted walk's last stack alone */
    uint8_t poor_walks;
} thread;

typedef struct walk {
    call_site at;
    void **next, **end;
    uintptr_t readable_end; /* the stack can be read from at.sp up to here */
    uint16_t checked_load;  /* a module that was just seen to be still loaded */
    const cache_table *rules;
} walk;

RARE rule look_up_rule(uintptr_t pc)
{
    int saved_errno = errno;
    rule found = rule_for((frame_address){.value = pc});
    errno = saved_errno;
    return found;
}

static __attribute__((noinline)) uint16_t look_up_load(uintptr_t pc)
{
    int saved_errno = errno;
    uint16_t load = current_load((frame_address){.value = pc});
    errno = saved_errno;
    return load;
}

RARE memory_range look_up_range(uintptr_t start, uintptr_t end)
{
    int saved_errno = errno;
    memory_range range = readable_range(start, end - start);
    errno = saved_errno;
    return range;
}

INLINE bool is_current(walk *w, rule known)
{
    if (LIKELY(!known.load) || known.load == w->checked_load)
        return true;
    w->checked_load = look_up_load(w->at.pc);
    return known.load == w->checked_load;
}

INLINE rule current_rule(walk *w)
{
    rule known = {.word = cache_table_get(w->rules, w->at.pc)};
    if (UNLIKELY(!known.word || !is_current(w, known))) {
        known = look_up_rule(w->at.pc);
        w->checked_load = known.load ? known.load : w->checked_load;
    }
    return known;
}

INLINE uintptr_t saved_fp_address(rule frame, uintptr_t caller_sp)
{
    return caller_sp - (uintptr_t)frame.fp_slot * WORD;
}

/* False if the general walker has to judge the frame. */
INLINE bool step(walk *w, rule frame)
{
    uintptr_t sp = w->at.sp + frame.offset;
    if (frame.kind != RULE_FROM_SP) {
        sp = w->at.fp + frame.offset;
        if (UNLIKELY(frame.kind != RULE_FROM_FP || sp <= w->at.sp ||
                     sp - w->at.sp < (frame.fp_slot ? frame.fp_slot : 1u) * WORD))
            return false;
    }
    if (UNLIKELY(sp > w->readable_end)) {
        w->readable_end =
            look_up_range(frame.fp_slot ? saved_fp_address(frame, sp) : sp - WORD, sp).end;
        if (!w->readable_end)
            return false;
    }
    /* One load or the other, with no branch to mispredict. */
    uintptr_t saved_fp = read_word_unchecked(sp - (frame.fp_slot ? frame.fp_slot : 1u) * WORD);
    w->at = (call_site){read_word_unchecked(sp - WORD), sp, frame.fp_slot ? saved_fp : w->at.fp};
    return true;
}

INLINE bool is_quick(rule frame)
{
    return frame.kind <= RULE_OUTERMOST;
}

/* Takes back a frame that was added, for the general walker to add again. */
INLINE bool stop_at(walk *w, rule frame)
{
    w->next -= frame.kind != RULE_OUTERMOST;
    return frame.kind == RULE_OUTERMOST;
}

/* These two return true on reaching the outermost frame. */
INLINE bool walk_plainly(walk *w)
{
    while (w->next != w->end) {
        rule frame = current_rule(w);
        *w->next++ = (void *)w->at.pc;
        if (UNLIKELY(!step(w, frame)))
            return stop_at(w, frame);
    }
    return false;
}

/* The walk so far is fresh[0..fresh_count), followed by frames[kept..next). */
typedef struct merge {
    last_stack *last;
    seen_frame *fresh_end;
    seen_frame *kept, *next;
} merge;

INLINE void move_kept_to_fresh(merge *m)
{
    while (m->kept != m->next)
        *m->fresh_end++ = *m->kept++;
}

INLINE void finish_merge(merge *m)
{
    last_stack *last = m->last;
    if (UNLIKELY(m->kept == m->next || m->fresh_end - last->fresh > m->kept - last->frames)) {
        move_kept_to_fresh(m);
        m->kept = last->frames + LAST_STACK_CAPACITY;
    }
    size_t index = (size_t)(m->kept - last->frames);
    while (m->fresh_end != last->fresh) {
        last->frames[--index] = *--m->fresh_end;
        last->hints[hint_index(m->fresh_end->sp)] = (uint16_t)index;
    }
    last->first = index;
}

/* Adds the callers of `seen` for as long as the stack still holds them, and stays on the last. */
INLINE seen_frame *follow_last_stack(walk *w, seen_frame *seen)
{
    seen_frame *first = seen;
    while (w->next != w->end && read_word_unchecked(seen[1].pc_slot) == seen[1].pc)
        *w->next++ = (void *)(++seen)->pc;
    w->at.pc = seen->pc;
    w->at.sp = seen->sp;
    if (seen->rule.kind != RULE_OUTERMOST)
        for (const seen_frame *frame = seen; frame != first; frame--)
            if (frame[-1].rule.fp_slot) {
                w->at.fp = read_word_unchecked(saved_fp_address(frame[-1].rule, frame->sp));
                break;
            }
    return seen;
}

INLINE uintptr_t pc_slot_after(rule inner, rule frame, uintptr_t sp)
{
    /* Entering a library that can be unloaded takes a check. */
    bool follows = inner.kind == RULE_FROM_SP && (!frame.load || frame.load == inner.load);
    return follows ? sp - WORD : (uintptr_t)&no_pc;
}

/* Other stacks, such as a coroutine's, can be unmapped between two walks. */
INLINE bool is_on_own_stack(const walk *w)
{
    return w->readable_end == known_stack.end;
}

INLINE bool walk_with_last_stack(walk *w, last_stack *last)
{
    merge m = {last, last->fresh, last->frames + last->first, last->frames + last->first};
    void **start = w->next;
    bool is_complete = false;
    for (rule frame = {0}; w->next != w->end;) {
        seen_frame *seen = &last->frames[last->hints[hint_index(w->at.sp)]];
        if (seen->pc == w->at.pc && seen->sp == w->at.sp && seen >= m.next &&
            is_current(w, seen->rule)) {
            if (seen != m.next) {
                move_kept_to_fresh(&m);
                m.kept = seen;
            }
            seen->pc_slot = pc_slot_after(frame, seen->rule, seen->sp);
            *w->next++ = (void *)seen->pc;
            seen = follow_last_stack(w, seen);
            m.next = seen + 1;
            frame = seen->rule;
        } else {
            rule inner = frame;
            if (UNLIKELY(!is_quick(frame = current_rule(w))))
                break;
            move_kept_to_fresh(&m);
            *m.fresh_end++ =
                (seen_frame){w->at.pc, pc_slot_after(inner, frame, w->at.sp), w->at.sp, frame};
            *w->next++ = (void *)w->at.pc;
        }
        if (!step(w, frame)) {
            is_complete = stop_at(w, frame);
            break;
        }
        if (UNLIKELY(!is_on_own_stack(w)))
            break;
    }
    bool was_poor = (m.next - m.kept) * 3 < w->next - start;
    thread.poor_walks = was_poor ? thread.poor_walks + 1 : 0;
    finish_merge(&m);
    return is_complete;
}

RARE last_stack *claim(void)
{
    int saved_errno = errno;
    thread.last = claim_last_stack();
    errno = saved_errno;
    return thread.last;
}

INLINE bool should_use_last_stack(const walk *w)
{
    if (UNLIKELY(thread.poor_walks >= POOR_WALKS_BEFORE_PAUSE)) {
        if (++thread.poor_walks > POOR_WALKS_BEFORE_PAUSE + PAUSED_WALKS)
            thread.poor_walks = POOR_WALKS_BEFORE_PAUSE - 2;
        return false;
    }
    return !thread.is_busy && is_on_own_stack(w);
}

INLINE void set_busy(bool is_busy)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread.is_busy = is_busy;
    atomic_signal_fence(memory_order_seq_cst);
}

bool quick_walk(capture *stack, call_site *at)
{
    walk w = {.at = *at, .next = stack->addresses + stack->count, .readable_end = known_stack.end};
    void **end = stack->addresses + stack->capacity;
    if (UNLIKELY(w.at.sp < known_stack.start || w.at.sp >= known_stack.end))
        w.readable_end = look_up_range(w.at.sp, w.at.sp + 1).end;
    w.rules = cache_table_of(&return_rules);
    bool is_complete = false;
    if (LIKELY(should_use_last_stack(&w))) {
        set_busy(true);
        w.end = end - w.next > LAST_STACK_CAPACITY ? w.next + LAST_STACK_CAPACITY : end;
        if (LIKELY(thread.last) || claim())
            is_complete = walk_with_last_stack(&w, thread.last);
        set_busy(false);
    }
    w.end = end;
    is_complete = is_complete || walk_plainly(&w);
    *at = w.at;
    stack->count = (size_t)(w.next - stack->addresses);
    stack->is_mixed |= w.checked_load != 0;
    if (!is_complete && w.next == end)
        stack->end = WALK_FULL;
    return is_complete || w.next == end;
}

bool quick_step(call_site *at, rule frame)
{
    /* With nothing known to be readable, the step checks just what it reads. */
    walk w = {.at = *at};
    bool has_stepped = step(&w, frame);
    *at = w.at;
    return has_stepped;
}
