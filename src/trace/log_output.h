/* Which callers are heard, and where their messages go. These change errno. */
#pragma once

#include <cairn/log.h>

bool log_filter_passes(const char *function);
void log_deliver(const cairn_log_record *record);
