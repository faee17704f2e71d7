/* One stop of the program: what it has done since the last, and how it gets to the next. */
#pragma once

#include "show/stepper/session.h"

/* Whether the history may take no more steps. */
bool is_full(const session *now);

/* Takes in what the instructions since the last stop have done. */
void catch_up(session *now, const instruction *unfinished);

/* False if the program is where no frame of ours can be. */
bool arrive(session *now, code_point *point, bool was_outside);

/* Gets ready to go on from a stop. False if the next call cannot be followed. */
bool set_out(session *now, code_point *point, pace *how);

/* The program has been stopped between breakpoints, by a signal or for good. */
void stop_short(session *now, halt why);
