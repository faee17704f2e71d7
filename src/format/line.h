/* Single lines of a trace in the text styles, each without its newline. Signal-safe. */
#pragma once

#include "format/printer.h"

/* `module` is what to call the frame's module; NULL gives its base name. */
void print_frame_line(const printer *to, const cairn_frame *frame, size_t index,
                      const char *module);

/* Follows a cycle of `count` frames that occurs `times` times. With 0 it stands for `count` frames
 * that are left out. */
void print_fold_line(const printer *to, size_t count, size_t times);
