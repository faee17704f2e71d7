/* When a stack slot is where its description says. Compilers describe a function's body, and leave
 * out how its prologue, its epilogue and its pushes move things. Private to values/. */
#pragma once

#include "values/location/evaluation.h"

/* Turns the frame's stack pointer into the one that its expressions count from. */
bool described_stack_pointer(const frame_view *frame, uint64_t *sp);

/* Whether `code`, which led to `place`, names a slot that does not hold its variable just now. */
bool is_outside_frame(const frame_view *frame, expression code, value_place place);
