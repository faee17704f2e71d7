/* What libcairn-crash needs from libcairn. The two are released together; this is no public
 * interface. */
#pragma once

#include <cairn/crash.h>

typedef struct crash_hooks {
    void *(*signal_stack_new)(void);
    void (*signal_stack_free)(void *stack);
    int (*signal_stack_adopt)(void *stack);
    /* Opens what a report needs, before the process gives up its root or its privileges. */
    void (*secure_files)(void);
    /* Those of the signals, a bit for each, whose handler is ours. */
    uint64_t (*handled_among)(uint64_t signals);
    /* The signals that this thread asked to block, and that were left unblocked. */
    uint64_t *(*feigned_mask)(void);
} crash_hooks;

CAIRN_API extern const crash_hooks cairn_crash_hooks_;
