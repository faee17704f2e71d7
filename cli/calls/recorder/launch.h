/* Starts a program with the hooks preloaded. */
#pragma once

#include "calls/recorder/collector.h"

/* Returns its process ID, or ends the command. Call hold_back_signals first. */
pid_t launch_recorded(char **words, const collector *sink);
