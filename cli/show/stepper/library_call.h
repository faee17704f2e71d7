/* A call from the user's code into a library, and what it did to the program's memory. */
#pragma once

#include "show/stepper/session.h"

/* The innermost frame is at the call instruction. False if `show` cannot follow that function. */
bool begin_library_call(session *now, const code_point *call, uint64_t target);

/* The innermost frame's call has come back to the user's code, or has been stopped. */
void resume_from_library(session *now);

/* NULL if the frame is in no such call, or the function has no name. */
const char *library_call_name(const live_frame *frame);
void drop_library_call(live_frame *frame);
