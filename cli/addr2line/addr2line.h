/* binutils' addr2line: its input, and its output byte for byte. */
#pragma once

#include "options/command.h"

typedef struct addr2line_settings {
    const char *executable;
    const char *section;
    const char *demangle_style;
    bool addresses, basenames, demangle, functions, inlines, pretty;
    bool recurse_limit, no_recurse_limit;
} addr2line_settings;

/* Answers for each operand or, if there are none, for each line of standard input. */
int run_addr2line(const addr2line_settings *settings, operands given);
