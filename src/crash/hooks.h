/* What libcairn-crash needs from libcairn. The two are released together; this is no public
 * interface. */
#pragma once

#include <cairn/crash.h>

/* The signals that a thread asked to block, and that were left unblocked. siglongjmp and the return
 * from a handler restore a mask unseen, which shows in the signals that were blocked with them. */
typedef struct feigned_mask {
    uint64_t signals;
    uint64_t companions;
} feigned_mask;

static inline uint64_t feigned_under(const feigned_mask *feigned, uint64_t really_blocked)
{
    return feigned->companions & ~really_blocked ? 0 : feigned->signals;
}

typedef struct crash_hooks {
    void *(*signal_stack_new)(void);
    void (*signal_stack_free)(void *stack);
    int (*signal_stack_adopt)(void *stack);
    /* Opens what a report needs, before the process gives up its root or its privileges. */
    void (*secure_files)(void);
    /* Those of the signals, a bit for each, whose handler is ours. */
    uint64_t (*handled_among)(uint64_t signals);
    feigned_mask *(*own_feigned_mask)(void);
} crash_hooks;

CAIRN_API extern const crash_hooks cairn_crash_hooks_;
