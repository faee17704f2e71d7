/* Finding the files that a binary's debug data is spread over. Private to this folder. */
#pragma once

#include "binary/parts.h"

/* The best file of the same build that has more than the binary's own, or NULL. */
binary_part *find_debug_file(binary *program);
