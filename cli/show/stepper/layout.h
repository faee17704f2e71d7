/* What each byte of a frame is for: its labelled slots, and what fills the gaps between them. */
#pragma once

#include "show/stepper/session.h"

/* Lays the frame out anew for its phase and registers, and notes its new slots as changed. Unless
 * `is_exact`, the pc is a return address. */
void lay_out(session *now, live_frame *frame, bool is_exact);
