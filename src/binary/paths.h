/* Paths of a binary's files. What these return lasts as long as the binary. Private to this
 * folder. */
#pragma once

#include "binary/parts.h"

/* With its last slash; 0 if the path has none. */
int folder_length(const char *path);

/* With symbolic links resolved, or `path` itself if that fails. realpath(3) may allocate. */
const char *real_path(binary *program, const char *path);
const char *own_real_path(binary *program);
