/* A recording in the formats of other tools. Each gives up once `out` has failed. */
#pragma once

#include "base/writer.h"
#include "calls/model/recording.h"

/* The Trace Event Format, for Perfetto and speedscope. */
void export_chrome(writer *out, recording *run);

/* One line for each stack, with its self time, for flame graphs. */
void export_folded(writer *out, recording *run);

/* For KCachegrind and callgrind_annotate. */
void export_callgrind(writer *out, recording *run);
