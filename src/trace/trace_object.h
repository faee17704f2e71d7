/* cairn_trace: addresses on the heap, resolved on first use. Not signal-safe. */
#pragma once

#include "trace/trace.h"

struct cairn_trace {
    _Atomic(struct resolved_trace *) resolved;
    located_address *located; /* NULL if all are return addresses into modules that stay loaded */
    size_t skip;              /* source-level frames to leave out */
    size_t count;
    walk_end end;
    void *addresses[];
};

/* NULL when memory is exhausted. */
cairn_trace *trace_from_capture(const capture *stack, bool starts_exact);
cairn_trace *trace_from_origin(const stack_origin *origin);

/* Belongs to the trace, which may be NULL. */
frame_list trace_frames(cairn_trace *trace);
