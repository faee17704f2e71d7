/* A trace as a log has it, folded and partly raw -> the trace as it would have been printed with
 * the debug data at hand. Text and JSON both go through this. */
#pragma once

#include "format/outline.h"
#include "io/memory.h"

typedef struct logged_frame {
    void *origin; /* the caller's */
    uint64_t number;
    /* A raw frame that can be looked up has a module here. Any other stays as it is. */
    cairn_frame raw;
    /* The last frame that is printed of a cycle says so. */
    size_t cycle_count, cycle_times;
} logged_frame;

typedef LIST_OF(logged_frame) logged_frames;

typedef struct shown_frame {
    cairn_frame frame;
    const logged_frame *source;
    const logged_frame *cycle;       /* the one that says so, if `source` is part of a cycle */
    const frame_group *group;        /* NULL if `source` is to be written as it was */
    bool is_innermost, is_outermost; /* of those that come from `source` */
} shown_frame;

/* Must not be moved. */
typedef struct refolded {
    outline plan;
    LIST_OF(shown_frame) shown;
    LIST_OF(const cairn_frame *) frames;
    LIST_OF(uint64_t) numbers;
} refolded;

/* `logged` is in the order of printing, and is borrowed. False, with nothing to release, if no
 * frame has gained anything. */
bool refolded_init(refolded *trace, const logged_frames *logged, const printer *to);
void refolded_deinit(refolded *trace);

static inline const shown_frame *refolded_frame(const refolded *trace, size_t index)
{
    return (const shown_frame *)trace->frames.items[index];
}
