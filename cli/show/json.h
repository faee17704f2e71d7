/* A recording as the JSON that viewer/src/show/data.ts defines. */
#pragma once

#include "base/writer.h"
#include "show/recording.h"

void write_recording(writer *out, const recording *run);
