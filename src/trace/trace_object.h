/* cairn_trace: addresses on the heap, resolved on first use. Not signal-safe. */
#pragma once

#include "base/writer.h"
#include "trace/trace.h"

struct cairn_trace {
    _Atomic(struct resolved_trace *) resolved;
    located_address *located; /* NULL if all are return addresses into modules that stay loaded */
    size_t skip;              /* source-level frames to leave out */
    size_t count;
    walk_end end;
    bool is_borrowed; /* it lies in its owner's memory */
    void *addresses[];
};

/* NULL when memory is exhausted. */
cairn_trace *trace_from_origin(const stack_origin *origin);

/* For an owner that provides the memory. Such a trace needs no release, and is read through
 * trace_list_frames alone. These change errno. */
size_t trace_size_for(const capture *stack);
void trace_init(cairn_trace *trace, const capture *stack, bool starts_exact);
/* The frames of the first `addresses`. Returns their number, which may be more than `capacity`, or
 * SIZE_MAX when memory is exhausted. */
size_t trace_list_frames(const cairn_trace *trace, size_t addresses, const cairn_frame **frames,
                         size_t capacity);

/* The same for a trace of frames that are already known. Returns the array to fill with them. */
size_t trace_size_for_frames(size_t count);
const cairn_frame **trace_init_for_frames(cairn_trace *trace, size_t count, walk_end end);

/* Belongs to the trace, which may be NULL. */
frame_list trace_frames(cairn_trace *trace);

/* Releases the writer, and gives its text from malloc. NULL when memory is exhausted. */
char *finish_as_string(writer *out);
