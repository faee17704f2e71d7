/* A stack without names, for when looking them up has failed. Signal-safe. */
#pragma once

#include "symbols/frames.h"

/* The innermost frames at a ucontext_t of this process. The list is allocated in `memory`. */
frame_list raw_frames_from_context(const void *ucontext, arena *memory);
