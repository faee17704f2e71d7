/* The functions and threads that a command line picks. Picking none ends the command. */
#pragma once

#include "calls/model/recording.h"

/* As in the shell; or the same text, since C++ names are full of the shell's special characters. */
bool name_matches(const char *pattern, const char *name);

/* Whether each function's name or label matches; NULL for no pattern. Release it with free(). */
bool *select_functions(const recording *run, const char *pattern);

/* `wanted` is a thread's ID, its name, or NULL for all. */
bool is_thread_selected(const recorded_thread *thread, const char *wanted);
void require_thread(const recording *run, const char *wanted);
