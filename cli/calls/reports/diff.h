/* What changed between two runs. Functions are matched by name, so the source may have changed. */
#pragma once

#include "base/writer.h"
#include "calls/sums/profile.h"

/* `top` is how many functions to list, those that changed most first; 0 for all. */
void write_diff(writer *out, const profile *before, const profile *after, uint64_t top);
void write_diff_json(writer *out, const profile *before, const profile *after, uint64_t top);
