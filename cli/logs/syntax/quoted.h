/* Text that a log keeps in a quoted string, as Docker's files, JSON loggers and logfmt do. */
#pragma once

#include "base/pages.h"
#include "logs/syntax/span.h"

/* Takes the next value that may hold a trace off `rest`, which must be safe for find_candidate.
 * `literal` is what stands between its quotes, and `text` what that means, safe likewise. */
bool take_quoted(span *rest, span *literal, buffer *text);

/* As it must stand between quotes. */
void write_quoted(writer *out, span text);

/* Writes a copy of the log's `line` for each line of `texts`, with that in place of `literal`. */
void write_each_quoted(writer *out, span line, span literal, span texts);
