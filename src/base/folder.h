/* The names in a folder, without opendir's malloc. Signal-safe. */
#pragma once

/* Calls `visit` with each name but "." and "..", once the folder is closed again. Returns 0, or an
 * errno if some were missed: E2BIG beyond 64 MiB of entries. */
int folder_each(const char *path, void (*visit)(const char *name, void *context), void *context);
