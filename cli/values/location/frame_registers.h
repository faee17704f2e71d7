/* What a register holds in one frame. Private to values/. */
#pragma once

#include "values/location/location.h"

/* For a register that the frame's debug data names. Empty if unknown. */
bytes register_content(const frame_view *frame, uint64_t number);
