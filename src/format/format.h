/* Frames -> text, in each style. Signal-safe. */
#pragma once

#include "base/writer.h"
#include "symbols/frames.h"

/* Writes a trace that stands alone. `format` is the user's, and may be NULL. A writer to a
 * terminal gets colour and source lines. */
void format_trace(writer *out, frame_list trace, const cairn_format *format);
