#include "unwind/quick_walk.h"

#include "space/self.h"
#include "space/self_memory.h"
#include "unwind/last_stack.h"

#include <errno.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline))
#define APART static __attribute__((noinline))
#define RARE static __attribute__((noinline, cold))

enum { WORD = sizeof(uintptr_t) };

/* Keeping the last stack costs a little, so a thread that gains nothing by it pauses. */
enum { POOR_WALKS_BEFORE_PAUSE = 16, PAUSED_WALKS = 200 };

static _Thread_local struct {
    last_stack *last;
    bool is_busy; /* a signal handler must leave the interrupted walk's last stack alone */
    uint8_t poor_walks;
} thread;

/* What seldom changes during a walk, and so can stay in memory. */
typedef struct bounds {
    void **end;
    uintptr_t readable_end;    /* the stack can be read from the current frame up to here */
    uint16_t checked_loads[4]; /* modules that were just seen to be still loaded */
} bounds;

RARE rule look_up_rule(bounds *limits, uintptr_t pc)
{
    int saved_errno = errno;
    rule found = rule_for((frame_address){.value = pc});
    if (rule_load(found))
        limits->checked_loads[rule_load(found) % COUNT_OF(limits->checked_loads)] =
            rule_load(found);
    errno = saved_errno;
    return found;
}

RARE bool look_up_range(bounds *limits, uintptr_t start, size_t size)
{
    int saved_errno = errno;
    limits->readable_end = readable_range(start, size).end;
    errno = saved_errno;
    return limits->readable_end != 0;
}

INLINE bool is_current(bounds *limits, rule known, uintptr_t pc)
{
    uint16_t load = rule_load(known);
    uint16_t *checked = &limits->checked_loads[load % COUNT_OF(limits->checked_loads)];
    if (LIKELY(!load) || LIKELY(*checked == load))
        return true;
    if (!self_load_holds(load, pc - 1))
        return false;
    *checked = load;
    return true;
}

INLINE rule current_rule(bounds *limits, const cache_table *rules, uintptr_t pc)
{
    rule known = cache_table_get(rules, pc);
    return LIKELY(known && is_current(limits, known, pc)) ? known : look_up_rule(limits, pc);
}

/* False at the outermost frame, and if the general walker has to judge the frame. */
INLINE bool step(bounds *limits, call_site *at, rule frame)
{
    uintptr_t sp = at->sp + rule_offset(frame);
    if (kind_of_rule(frame) != RULE_FROM_SP) {
        sp = at->fp + rule_offset(frame);
        if (kind_of_rule(frame) != RULE_FROM_FP || UNLIKELY(sp < at->sp + rule_depth(frame)))
            return false;
    }
    uintptr_t lowest = sp - rule_depth(frame);
    if (UNLIKELY(sp > limits->readable_end) && !look_up_range(limits, lowest, rule_depth(frame)))
        return false;
    /* A branch here would often be mispredicted. */
    uintptr_t if_saved = (uintptr_t)((int64_t)frame >> 63);
    at->fp ^= (at->fp ^ read_word_unchecked(lowest)) & if_saved;
    at->pc = read_word_unchecked(sp - WORD);
    at->sp = sp;
    return true;
}

/* The two walks below move `*site` and `*next_address` on, and return true at the outermost frame.
 */
APART bool walk_plainly(bounds *limits, call_site *site, void ***next_address)
{
    const cache_table *rules = cache_table_of(&return_rules);
    call_site at = *site;
    void **next = *next_address;
    bool is_complete = false;
    for (; next != limits->end; next++) {
        rule frame = current_rule(limits, rules, at.pc);
        *next = (void *)at.pc;
        if (UNLIKELY(!step(limits, &at, frame))) {
            is_complete = kind_of_rule(frame) == RULE_OUTERMOST;
            break;
        }
    }
    *site = at;
    *next_address = next + is_complete;
    return is_complete;
}

/* The walk so far is the fresh frames, followed by those from `kept` to `next`, which are in place.
 */
typedef struct merge {
    seen_frame *fresh_end;
    seen_frame *kept, *next;
} merge;

INLINE void move_kept_to_fresh(merge *m)
{
    while (m->kept != m->next)
        copy_seen_frame(m->fresh_end++, m->kept++);
}

INLINE void finish_merge(last_stack *last, merge m)
{
    if (UNLIKELY(m.kept == m.next || m.fresh_end - last->fresh > m.kept - last->frames)) {
        move_kept_to_fresh(&m);
        m.kept = last->frames + LAST_STACK_CAPACITY;
    }
    while (m.fresh_end != last->fresh) {
        copy_seen_frame(--m.kept, --m.fresh_end);
        last->hints[hint_index(m.fresh_end->sp)] =
            (uint16_t)((char *)m.kept - (char *)last->frames);
    }
    last->first = m.kept;
}

/* The frame pointer at `outer`, after the frames from `inner` on were passed without steps. */
INLINE uintptr_t frame_pointer_at(const seen_frame *outer, const seen_frame *inner,
                                  uintptr_t inner_fp)
{
    for (; outer != inner; outer--)
        if (outer[-1].rule & RULE_SAVES_FP)
            return read_word_unchecked(outer->sp - rule_depth(outer[-1].rule));
    return inner_fp;
}

INLINE uintptr_t pc_slot_after(rule inner, rule frame, uintptr_t sp)
{
    /* Entering a library that can be unloaded takes a check. */
    bool follows = (kind_of_rule(inner) == RULE_FROM_SP) &
                   (!rule_load(frame) | (rule_load(frame) == rule_load(inner)));
    return follows ? sp - WORD : (uintptr_t)&no_pc;
}

/* Other stacks, such as a coroutine's, can be unmapped between two walks. */
INLINE bool is_on_own_stack(const bounds *limits)
{
    return limits->readable_end == known_stack.end;
}

APART bool walk_with_last_stack(bounds *limits, call_site *site, void ***next_address)
{
    const cache_table *rules = cache_table_of(&return_rules);
    last_stack *last = thread.last;
    merge m = {last->fresh, last->first, last->first};
    call_site at = *site;
    void **next = *next_address;
    rule frame = 0;
    size_t lookups = 0;
    while (next != limits->end) {
        seen_frame *seen = (seen_frame *)((char *)last->frames + last->hints[hint_index(at.sp)]);
        if (((seen->pc == at.pc) & (seen->sp == at.sp) & (seen >= m.next)) &&
            is_current(limits, seen->rule, at.pc)) {
            if (seen != m.next) {
                move_kept_to_fresh(&m);
                m.kept = seen;
            }
            seen->pc_slot = pc_slot_after(frame, seen->rule, at.sp);
            const seen_frame *inner = seen;
            *next++ = (void *)at.pc;
            for (void **end = limits->end;
                 next != end && read_word_unchecked(seen[1].pc_slot) == seen[1].pc;)
                *next++ = (void *)(++seen)->pc;
            m.next = seen + 1;
            frame = seen->rule;
            if (kind_of_rule(frame) == RULE_OUTERMOST)
                break;
            at = (call_site){seen->pc, seen->sp, frame_pointer_at(seen, inner, at.fp)};
        } else {
            rule inner = frame;
            frame = current_rule(limits, rules, at.pc);
            if (UNLIKELY(kind_of_rule(frame) > RULE_OUTERMOST))
                break;
            lookups++;
            move_kept_to_fresh(&m);
            *m.fresh_end++ = (seen_frame){at.pc, pc_slot_after(inner, frame, at.sp), at.sp, frame};
            *next++ = (void *)at.pc;
        }
        if (UNLIKELY(!step(limits, &at, frame))) {
            next -= kind_of_rule(frame) != RULE_OUTERMOST;
            break;
        }
        if (UNLIKELY(!is_on_own_stack(limits)))
            break;
    }
    bool was_poor = 2 * lookups > (size_t)(next - *next_address);
    thread.poor_walks = was_poor ? thread.poor_walks + 1 : 0;
    finish_merge(last, m);
    *site = at;
    *next_address = next;
    return kind_of_rule(frame) == RULE_OUTERMOST;
}

RARE bool claim(void)
{
    int saved_errno = errno;
    thread.last = claim_last_stack();
    errno = saved_errno;
    return thread.last != NULL;
}

INLINE bool should_use_last_stack(const bounds *limits)
{
    if (UNLIKELY(thread.poor_walks >= POOR_WALKS_BEFORE_PAUSE)) {
        if (++thread.poor_walks > POOR_WALKS_BEFORE_PAUSE + PAUSED_WALKS)
            thread.poor_walks = POOR_WALKS_BEFORE_PAUSE - 3;
        return false;
    }
    return !thread.is_busy && is_on_own_stack(limits);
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
    bounds limits = {.readable_end = known_stack.end};
    if (UNLIKELY(at->sp < known_stack.start || at->sp >= known_stack.end))
        look_up_range(&limits, at->sp, 1);
    bool is_complete = false;
    if (LIKELY(should_use_last_stack(&limits))) {
        set_busy(true);
        limits.end = end - next > LAST_STACK_CAPACITY ? next + LAST_STACK_CAPACITY : end;
        is_complete = (LIKELY(thread.last) || claim()) && walk_with_last_stack(&limits, at, &next);
        set_busy(false);
    }
    limits.end = end;
    is_complete = is_complete || walk_plainly(&limits, at, &next);
    stack->count = (size_t)(next - stack->addresses);
    for (size_t i = 0; i < COUNT_OF(limits.checked_loads); i++)
        stack->is_mixed |= limits.checked_loads[i] != 0;
    if (!is_complete && next == end)
        stack->end = WALK_FULL;
    return is_complete || next == end;
}

bool quick_step(call_site *at, rule frame)
{
    /* With nothing known to be readable, the step checks just what it reads. */
    return step(&(bounds){0}, at, frame);
}
