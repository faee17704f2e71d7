/* Stacks of this process, for the crash path: no malloc and no lock. */
#pragma once

#include "symbols/frames.h"

/* The frames of a thread that stays stopped at `ucontext` meanwhile, which may be another thread
 * than the caller's. The list is allocated in `memory`. */
frame_list frames_from_context(const void *ucontext, arena *memory);
