/* Starts a program with the hooks preloaded. */
#pragma once

#include "calls/recorder/collector.h"

/* Keeps the recorder's own files off those that are closed. The program still finds them closed. */
void reserve_standard_descriptors(void);

/* Makes the command's own environment that for the program. False, after a message, if the program
 * needs hooks that are not installed. */
bool set_recording_environment(char **words, const collector *sink);

/* Returns its process ID, or ends the command. Call hold_back_signals first. */
pid_t launch_recorded(char **words);
