/* What each byte of a frame is for. */
#pragma once

#include "show/stepper/session.h"

/* The variables in sight at the frame's registers. They last until the next stop. */
variable_list variables_of(session *now, const live_frame *frame, bool is_exact);

/* Lays the frame out anew for its phase and registers, and notes its new slots as changed. Unless
 * `is_exact`, the pc is a return address. */
void lay_out(session *now, live_frame *frame, bool is_exact);

/* Remembers what the prologue is about to save. */
void note_saved_slots(session *now, live_frame *frame);
