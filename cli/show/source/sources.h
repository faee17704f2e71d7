/* The user's source files: compiling them for stepping, and their text for the page. */
#pragma once

#include "show/model/history.h"

/* As compile_first. `encoding` is that of the sources, or NULL for UTF-8. */
char **compile_for_show(char **words, bool is_32_bit, const char *encoding);

/* Fills in the name and text of each file that the steps mention. */
void read_sources(history *run, const char *encoding);
