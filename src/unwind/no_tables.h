/* Frames whose code has no call-frame tables: generated code, hand-written code, a wild jump. */
#pragma once

#include "unwind/walker.h"

/* Writes rules for the walker's frame where the code shows how the frame is laid out. */
frame_kind infer_frame_rules(walker *walk);
