/* A module of this process, and how to tell it from another that is later loaded in its place. */
#pragma once

#include "space/space.h"

#include <link.h>

typedef struct self_module {
    module base;
    struct self_module *older;
    uint32_t load_number; /* 0 if it can never be unloaded; else its own */
    bool is_program;
    bool has_makeshift_path; /* the kernel could not be asked, because of a shortage */

    const char *loader_name;
    uintptr_t loader_start, loader_end;
    const uint8_t *loaded_build_id; /* in the module's memory; base.build_id is a copy */
    bytes segments;                 /* a copy of the program headers */

    /* What stands in for a missing build ID. */
    file_version version; /* all zero if the file is gone */
    uint64_t mapped_inode;
} self_module;

/* Sets the path, and what stands in for a missing build ID. False when memory is exhausted. */
bool self_module_find_file(self_module *loaded);

/* For a module with no build ID: whether what is now loaded at its address, under this name, is
 * still its file. Leaves errno alone. */
bool self_module_file_is_mapped(const self_module *loaded, const char *loader_name);

binary *self_module_open(const self_module *loaded);
