/* The mappings of a core that lists none, as qemu-user's do: from the program's own segments, and
 * those of each library in the loader's list. */
#pragma once

#include "inspect/space/core.h"

/* Adds them to the regions, by the paths at which they were found. `ranges` must be sorted. */
void add_loaded_files(core_file *core);
