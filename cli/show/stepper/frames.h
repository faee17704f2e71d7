/* The life of a call, and the steps that it makes. */
#pragma once

#include "show/stepper/session.h"

/* The program is at the first instruction of a function. `via_library` if no call instruction of
 * the user's brought it there. */
void begin_call(session *now, const code_point *entry, bool via_library);

/* Adds the frame of a call whose start was not seen. It is making `call`. */
void adopt_call(session *now, const code_point *call, const walked_frame *walked, bool via_library);

/* The program is at the innermost frame's return instruction. */
void return_from_call(session *now);

/* Drops the innermost frame. */
void end_call(session *now);

/* A step of the innermost frame, at its registers and line. */
void take_step(session *now, step_kind kind, bool is_exact);
