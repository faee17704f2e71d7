/* Finding the files that a binary's debug data is spread over. Private to this folder. */
#pragma once

#include "binary/parts.h"

/* The best file of the same build that has more than the binary's own, or NULL. */
binary_part *find_debug_file(binary *program);

/* The unit in a .dwp or .dwo file that a skeleton stands for, or NULL. */
debug_unit *find_split_unit(debug_unit *skeleton);

/* Records that a file was found to belong, and returns it. NULL stays NULL. */
binary_part *use_part(binary_part *part);
