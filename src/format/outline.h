/* Which frames of a trace are printed: recursion folded, limits applied, and the modules of the
 * frames that remain. Takes time in proportion to the trace. Signal-safe. */
#pragma once

#include "format/printer.h"
#include "symbols/frames.h"

enum {
    MAX_CYCLE_LENGTH = 64,
    LEAST_SAVED_IN_TEXT = 3,
    LEAST_SAVED_WITH_DETAILS = 16, /* the rounds of a cycle differ in their variables */
    LEAST_SAVED_IN_JSON = 1024,    /* programs want every frame, unless the stack is huge */
};

/* `count` frames from `first` on, which occur `times` times in a row. With 0 they are left out. */
typedef struct frame_run {
    size_t first, count, times;
} frame_run;

typedef struct trace_module {
    const cairn_frame *frame; /* any one of its frames */
    bool has_lines;
    bool shares_name; /* another module of the trace has the same base name */
} trace_module;

/* Must not be moved. Needs no memory beyond its own for an ordinary trace. */
typedef struct outline {
    frame_list trace;
    bool is_reversed;
    writer runs, modules; /* as arrays that grow */
    frame_run first_runs[8];
    trace_module first_modules[12];
} outline;

/* A cycle is folded if that saves at least `least_saved` frames. */
void outline_init(outline *plan, const printer *to, frame_list trace, size_t least_saved);
void outline_deinit(outline *plan);

/* Both in the order of printing. NULL past the last. */
const frame_run *outline_run(const outline *plan, size_t position);
size_t outline_frame_index(const outline *plan, const frame_run *run, size_t position);
/* Frames that are left out are counted on the printed frame that they called. */
size_t outline_callers_left_out(const outline *plan, size_t position, size_t index);

void outline_add_modules(outline *plan, frame_list trace);
/* NULL past the last. */
trace_module *outline_module(const outline *plan, size_t position);
/* NULL if the frame lies in none. */
trace_module *outline_module_of(const outline *plan, const cairn_frame *frame);

static inline uint64_t frame_base(const cairn_frame *frame)
{
    return frame->address - frame->offset;
}
