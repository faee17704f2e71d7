/* The real stack is the judge: it is walked outwards to the first frame that is also on the shadow
 * stack. What lay above that has been left. Parked frames that the walk passes are resumed.
 *
 * A thread's own stack is at the bottom of the shadow stack, in order of address. Above it, from
 * `first_foreign`, may lie one coroutine's stack and a signal stack. */
#include "nesting.h"

#include "parked.h"
#include "unwind/walker.h"

/* No signal frame is larger, so a handler that is further away runs on another stack. */
enum { MAX_SIGNAL_FRAME = 32 * 1024 };

atomic_bool has_coroutines;
cache far_calls;

static bool is_identical(const shadow_frame *frame, frame_identity identity)
{
    return frame->site->frame_bytes && frame_cfa(frame) == identity.cfa &&
           frame->returns_to == identity.returns_to;
}

static size_t own_stack_depth(const thread *self)
{
    size_t first = self->first_foreign;
    bool is_current =
        first && first <= depth_of(self) && (frames_of(self)[first].flags & STARTS_STACK);
    return is_current ? first - 1 : depth_of(self);
}

static bool is_on_own_stack(uintptr_t address)
{
    return address >= known_stack.start && address < known_stack.end;
}

/* Where the last jump landed, as the stack pointer of this call would be given. */
static uintptr_t landing_for(const thread *self, const shadow_frame *frame)
{
    return self->landing + pushed_bytes(frame->site);
}

static size_t find_identical(const thread *self, frame_identity identity)
{
    const shadow_frame *frames = frames_of(self);
    size_t own = own_stack_depth(self);
    for (size_t i = depth_of(self); i > own; i--)
        if (is_identical(&frames[i], identity))
            return i;
    if (!own || identity.cfa > frame_cfa(&frames[1]))
        return 0;
    for (size_t i = own; i > 0 && frames[i].sp < identity.cfa; i--)
        if (is_identical(&frames[i], identity))
            return i;
    return 0;
}

/* The index of the call that owns this frame, or 0. */
static size_t find_live(const thread *self, frame_identity identity)
{
    size_t index = find_identical(self, identity);
    /* A frame that a jump has ended may have been set up again, exactly as it was. */
    bool has_ended = identity.cfa <= landing_for(self, &frames_of(self)[index]) &&
                     is_on_own_stack(identity.cfa) == is_on_own_stack(self->landing);
    return has_ended ? 0 : index;
}

/* The index of the last call that is inlined into the same frame and still under way. A function
 * that calls setjmp is never inlined, so a jump that lands in the frame ends them all. */
static size_t last_survivor(const thread *self, size_t index, uintptr_t cfa)
{
    const shadow_frame *frames = frames_of(self);
    while (index < depth_of(self) && !frames[index + 1].site->frame_bytes &&
           (landing_for(self, &frames[index + 1]) < frames[index + 1].sp || self->landing >= cfa))
        index++;
    return index;
}

/* Where the hook's caller hangs. */
typedef struct anchor {
    size_t live;      /* the call that owns the first frame in common; 0 if there is none */
    size_t kept;      /* how many calls are still under way */
    uint32_t flags;   /* for the next call to be added */
    bool is_adjacent; /* no other code lies between */
} anchor;

/* With no unwind tables there are only the stack pointers to go by. */
static anchor anchor_by_address(const thread *self, uintptr_t cfa)
{
    size_t kept = depth_of(self);
    while (kept && frames_of(self)[kept].sp < cfa)
        kept--;
    return (anchor){.kept = kept};
}

static anchor anchor_at_end(thread *self, const walker *walk, uintptr_t start, uintptr_t top)
{
    if (!self->own_stack_top && walk->end == WALK_COMPLETE)
        self->own_stack_top = top;
    if (top == self->own_stack_top)
        return (anchor){0};
    if (walk->end != WALK_COMPLETE && is_on_own_stack(start))
        return anchor_by_address(self, start);
    has_coroutines = true;
    return (anchor){.kept = own_stack_depth(self), .flags = STARTS_STACK | STARTS_COROUTINE};
}

/* A jump within the thread's own stack needs no walk. That also keeps a signal cheap that arrives
 * during the jump, whose handler has all the frames that are being left above it. */
static bool anchor_by_landing(const thread *self, uintptr_t start, anchor *place)
{
    uintptr_t landing = self->landing;
    if (!landing || has_coroutines || !self_is_readable(start, 1) || !is_on_own_stack(start) ||
        !is_on_own_stack(landing))
        return false;
    const shadow_frame *frames = frames_of(self), *top = frames + own_stack_depth(self);
    while (top > frames && frame_cfa(top) <= landing_for(self, top))
        top--;
    *place = (anchor){.kept = (size_t)(top - frames)};
    return top > frames && landing <= top->sp && start <= top->sp;
}

/* Leaves the parked frames that it passes in `resumed`, innermost first. */
static anchor find_anchor(thread *self, const hook_call *call, uintptr_t start,
                          bool skips_own_frame)
{
    self->resumed.size = 0;
    anchor landed;
    if (anchor_by_landing(self, start, &landed))
        return landed;
    walker walk;
    if (!walk_from_hook(&walk, call))
        return anchor_by_address(self, start);
    uint64_t cfa = call->sp;
    uint32_t flags = 0;
    for (size_t passed = 0;; skips_own_frame = false) {
        uint64_t inner = cfa;
        bool is_signal_frame = walk.where.address.is_signal_frame;
        if (!walker_cfa(&walk, &cfa) || !walker_step(&walk)) {
            walker_step(&walk);
            return anchor_at_end(self, &walk, start, (uintptr_t)inner);
        }
        if (is_signal_frame)
            cfa = walk.registers.values[native_machine.sp];
        if (is_signal_frame && cfa - inner > MAX_SIGNAL_FRAME)
            flags = STARTS_STACK;
        if (skips_own_frame)
            continue;
        frame_identity identity = {(uintptr_t)cfa, (uintptr_t)walk.registers.pc};
        size_t live = find_live(self, identity);
        if (live)
            return (anchor){live, last_survivor(self, live, identity.cfa), flags, passed == 0};
        parked_frame *parked = find_parked(identity);
        if (parked)
            buffer_append(&self->resumed, &parked, sizeof(parked_frame *));
        passed++;
    }
}

static bool leave_down_to(thread *self, size_t kept)
{
    uint64_t ticks = self->landing ? self->jump_ticks : lane_clock(self->lane);
    size_t depth = depth_of(self), suspended = kept + 1;
    while (suspended <= depth && !(frames_of(self)[suspended].flags & STARTS_COROUTINE))
        suspended++;
    if (suspended <= depth)
        park_frames(frames_of(self) + suspended, depth + 1 - suspended);
    for (; depth > kept; depth--)
        if (!leave_call(self, depth >= suspended ? EVENT_SUSPEND : EVENT_ABANDON, ticks))
            return false;
    return true;
}

static bool push(thread *self, shadow_frame frame, event_code code)
{
    if (!make_room(self))
        return false;
    size_t depth = depth_of(self);
    if ((frame.flags & STARTS_STACK) && own_stack_depth(self) == depth)
        self->first_foreign = depth + 1;
    append_entry(self->lane, frame, gap_below(&frames_of(self)[depth], &frame), code);
    return true;
}

/* Makes the shadow stack agree with the anchor. */
static bool move_to(thread *self, anchor *place)
{
    if (!leave_down_to(self, place->kept))
        return false;
    self->landing = 0;
    parked_frame **resumed = self->resumed.data;
    for (size_t i = self->resumed.size / sizeof(parked_frame *); i--; resumed[i]->count = 0) {
        for (size_t call = 0; call < resumed[i]->count; call++) {
            const shadow_frame *old = &resumed[i]->calls[call];
            shadow_frame frame = {old->sp, old->site, old->returns_to, place->flags, 0};
            place->flags = 0;
            if (!push(self, frame, EVENT_RESUME))
                return false;
        }
    }
    self->resumed.size = 0;
    return true;
}

/* A function's own entry hook is the first that its frame calls, so any later one is inlined. The
 * host tells a later one from that of another function which the same pointer called. */
static const site *learn_site(const thread *self, const hook_call *call)
{
    measured_frame frame = measure_frame(call);
    frame_identity identity = {frame.cfa, call->returns_to};
    size_t live = find_live(self, identity);
    const parked_frame *parked = live ? NULL : find_parked(identity);
    const site *owner = live ? frames_of(self)[live].site : parked ? parked->calls->site : NULL;
    bool is_inlined = owner && owner->pc != call->pc &&
                      (frame.host != call->function || frame.host == owner->host);
    return add_site(call, &frame, is_inlined);
}

static void note_shortcuts(thread *self, const anchor *place, const shadow_frame *frame)
{
    uintptr_t cfa = frame_cfa(frame);
    memory_range *outermost = &self->outermost_calls;
    if (place->flags || self->resumed.size)
        return;
    if (place->live && place->kept == depth_of(self) && !self->landing)
        cache_put(&far_calls, &process_arena, frame->returns_to, true);
    if (!place->kept && (!outermost->start || cfa < outermost->start))
        outermost->start = cfa;
    if (!place->kept && cfa > outermost->end)
        outermost->end = cfa;
}

void record_entry(thread *self, void *argument)
{
    const hook_call *call = argument;
    const site *entered = known_site(call);
    if (!entered && !(entered = learn_site(self, call)))
        return;
    shadow_frame frame = new_frame(entered, call->sp, call->returns_to);
    if (self->landing || !follows_top(&frames_of(self)[depth_of(self)], &frame)) {
        anchor place = find_anchor(self, call, frame_cfa(&frame), entered->frame_bytes != 0);
        /* A jump that we were not told of most likely landed in the caller. */
        if (!self->landing && place.is_adjacent && place.kept < own_stack_depth(self))
            place.kept = place.live;
        note_shortcuts(self, &place, &frame);
        if (!move_to(self, &place))
            return;
        frame.flags = place.flags;
    }
    push(self, frame, EVENT_ENTER);
}

/* The index of the call that returns, among those in the innermost frame; 0 if none is it. */
static size_t returning_call(const thread *self, const hook_call *call)
{
    const shadow_frame *frames = frames_of(self);
    for (size_t i = depth_of(self); i > 0; i--) {
        if (frames[i].site->function == call->function)
            return i;
        if (frames[i].site->frame_bytes)
            break;
    }
    return 0;
}

/* A function that jumps to the exit hook has left the real stack already. */
static anchor find_anchor_of_released(thread *self, const hook_call *call)
{
    frame_identity identity = {call->sp, call->returns_to};
    size_t live = find_live(self, identity);
    if (live)
        return (anchor){.live = live, .kept = live};
    anchor place = find_anchor(self, call, call->sp, false);
    parked_frame *parked = find_parked(identity);
    if (parked && buffer_extend(&self->resumed, sizeof(parked_frame *))) {
        parked_frame **resumed = self->resumed.data;
        memmove(resumed + 1, resumed, self->resumed.size - sizeof(parked_frame *));
        resumed[0] = parked;
    }
    return place;
}

void record_return(thread *self, void *argument)
{
    const hook_call *call = argument;
    if (self->landing || !returns_from_top(&frames_of(self)[depth_of(self)], call)) {
        anchor place = call->pc == call->returns_to ? find_anchor_of_released(self, call)
                                                    : find_anchor(self, call, call->sp, false);
        size_t returning;
        if (!move_to(self, &place) || !(returning = returning_call(self, call)) ||
            !leave_down_to(self, returning) || !make_room(self))
            return;
    }
    append_return(self->lane);
}
