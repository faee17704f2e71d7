/* A history as the JSON that viewer/src/show/data.ts defines. */
#pragma once

#include "base/writer.h"
#include "show/model/history.h"

void write_history_json(writer *out, const history *run);
