/* Starts a program with the hooks preloaded. */
#pragma once

#include "calls/recorder/collector.h"

/* Keeps the recorder's own files off those that are closed. The program still finds them closed. */
void reserve_standard_descriptors(void);

/* Returns its process ID, or ends the command. Call hold_back_signals first. */
pid_t launch_recorded(char **words, const collector *sink);
