/* Where every command looks for debug files, beyond the library's own places. */
#pragma once

#include "io/memory.h"

extern string_list debug_path_option;

/* A row for a command's table of options. main applies it. */
#define DEBUG_PATH_OPTION                                                                   \
    {                                                                                       \
        "debug-path", NULL,                                                                 \
            "look for debug files in this folder and those below it, by build ID, however " \
            "they are named; may be repeated",                                              \
            .value = "DIR", .texts = &debug_path_option                                     \
    }

/* Tells the library of the folders and of debuginfod. Opens nothing. Call it once, after parsing.
 */
void set_up_debug_search(void);
