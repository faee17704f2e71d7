/* The source lines of a frame. Signal-safe. */
#pragma once

#include "format/printer.h"

/* Writes the frame's line and, numbered, `around` lines on either side. Writes nothing if the file
 * is missing or has changed since the module was built. */
void print_source(const printer *to, const cairn_frame *frame, int around);
