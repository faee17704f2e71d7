/* A history for a reader at a terminal. */
#pragma once

#include "base/writer.h"
#include "show/model/history.h"

void write_recursion_tree(writer *out, const history *run);

/* The step that shows the most: where the run went wrong, or else where the stack was deepest. */
uint32_t telling_step(const history *run);

void write_frame_diagram(writer *out, const history *run, uint32_t step);

/* As `gcd(a=4, b=6)`. Release it with free(). */
char *new_call_text(const history *run, const history_call *call);
