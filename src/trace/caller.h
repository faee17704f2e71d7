/* One frame of this thread's stack, without the rest. Signal-safe, and leaves errno as it was. */
#pragma once

#include "unwind/capture.h"

#include <cairn/trace.h>

/* `up` counts inlined calls too. NULL beyond the stack, or when memory is exhausted. */
const cairn_frame *frame_above(const call_site *site, size_t up);
