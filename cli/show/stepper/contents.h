/* The program's bytes -> recorded values. Nothing that is unassigned, or that lies outside the
 * program's frames, blocks, globals and constants, gets past this file. */
#pragma once

#include "show/stepper/session.h"

/* Sets up `now->visible`. */
void restrict_view(session *now);

void note_store(session *now, const foreseen_store *made);

/* Records the cells of all that has changed. `is_new_frame` if the innermost one has run no line.
 */
void record_changes(session *now, bool is_new_frame);

/* These texts last as long as the history. */
const char *text_of_memory(session *now, const value_type *type, uint64_t address);
/* What the stopped program's registers hold. */
const char *text_of_passage(session *now, const passage *way);
/* NULL if it is in a register that has not been assigned. */
const char *text_of_variable(session *now, typed_value placed);
