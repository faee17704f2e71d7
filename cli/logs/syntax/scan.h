/* Skips, at the speed of memory, the lines of a log that cannot be part of a trace. */
#pragma once

/* Bytes after `end` that must be readable. */
enum { SCAN_OVERRUN = 64 };

/* A place in the first line that may be part of a trace, or `end`. */
const char *find_candidate(const char *from, const char *end);
