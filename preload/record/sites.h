/* The places from which the entry hook is called: one for each function, and one for each copy of
 * it that was inlined. What never changes about a call is learnt once, and kept here. */
#pragma once

#include "arch/processor.h"
#include "base/cache.h"
#include "unwind/arch/native.h"

/* What a hook knows of the code that called it. */
typedef struct hook_call {
    uintptr_t function;
    uintptr_t returns_to; /* what that code's frame returns to */
    uintptr_t pc, sp, fp;
} hook_call;

/* A realigned frame's size varies, and each size is a site. These tell it, in bytes above the
 * hook's stack pointer. Both are 0 for a frame that cannot vary. */
typedef struct frame_marks {
    uint32_t frame_pointer, return_address;
} frame_marks;

typedef struct site {
    uintptr_t pc;
    uintptr_t function;   /* 0 once its library is closed */
    uintptr_t quick_step; /* from the hook's stack pointer to the CFA; 1 if it has no short entry */
    uint32_t short_entry;
    uint32_t number;
    uint32_t frame_bytes; /* 0 if it is inlined */
    uint8_t verdict;
    uint8_t pushed_bytes;
    frame_marks marks;
    uintptr_t host; /* the start of the machine code that it lies in */
    uint32_t load_number;
    struct site *other; /* at the same address */
    struct site *next_unloadable;
} site;

static inline uintptr_t pushed_bytes(const site *entered)
{
    return PUSHED_BYTES ? entered->pushed_bytes : 0;
}

static inline bool holds_return_address(const hook_call *call, uintptr_t slot)
{
    return without_signature(*(const uintptr_t *)(call->sp + slot)) == call->returns_to;
}

static inline bool has_marks(const hook_call *call, frame_marks marks)
{
    return !marks.return_address || (call->fp - call->sp == marks.frame_pointer &&
                                     holds_return_address(call, marks.return_address));
}

/* The newest site at each address. */
extern __attribute__((visibility("hidden"))) cache sites_by_address;

/* The site last used among those whose addresses end alike, or NULL. The plain call needs no more.
 */
enum { RECENT_SITES = 1 << 16 };
extern __attribute__((visibility("hidden"))) _Atomic(const site *) recent_sites[RECENT_SITES];

static inline _Atomic(const site *) *recent_site(uintptr_t pc)
{
    return &recent_sites[pc / 4 % RECENT_SITES];
}

/* NULL if it is new. */
static inline const site *known_site(const hook_call *call)
{
    const site *each = atomic_load_explicit(recent_site(call->pc), memory_order_acquire);
    if (!each || each->pc != call->pc) {
        each = (const site *)cache_get(&sites_by_address, call->pc);
        atomic_store_explicit(recent_site(call->pc), each, memory_order_release);
    }
    while (each && (each->function != call->function || !has_marks(call, each->marks)))
        each = each->other;
    return each;
}

/* The machine's frame that called the entry hook. */
typedef struct measured_frame {
    uintptr_t cfa;
    uintptr_t host;
    bool is_measured; /* else it has no unwind tables, and `cfa` is a guess */
    frame_marks marks;
} measured_frame;

measured_frame measure_frame(const hook_call *call);

/* NULL if the recording is over. */
const site *add_site(const hook_call *call, const measured_frame *frame, bool is_inlined);

struct walker;

/* Starts a walk at the frame that the hook returns to. */
bool walk_from_hook(struct walker *walk, const hook_call *call);
