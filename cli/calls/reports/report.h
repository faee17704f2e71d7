/* A profile as a table for a reader, or as JSON. */
#pragma once

#include "base/writer.h"
#include "calls/sums/profile.h"

/* `top` is how many functions to list; 0 for all. */
void write_report(writer *out, const profile *sums, function_order order, uint64_t top);

/* One object on one line, with no newline. Safe inside an HTML script element. */
void write_report_json(writer *out, const profile *sums, function_order order, uint64_t top);

/* Its parts: the members about the whole run, each after a comma; and one of "functions". */
void write_run_members(writer *out, const profile *sums);
void write_function_json(writer *out, const profile *sums, const function_profile *each);
