/* The environment that has a program recorded: the channel, and the hooks for its platform in
 * LD_PRELOAD. The command makes it for the program, and the hooks for each child. Signal-safe, and
 * uses no memory that a parent would miss after vfork.
 *
 * CHANNEL_VARIABLE holds "ID:TOKEN:PLATFORM:FOLDER:PREFIX". FOLDER has the hooks for PLATFORM,
 * which is the command's own. Those for any other are in PREFIX/lib/ITS-NAME. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef char *const *strings;

typedef struct program_start {
    const char *path;
    bool is_searched; /* for in PATH */
    strings words, environment;
    const char *channel; /* for an environment that names none */
    bool lacks_hooks;    /* the result: it will not be recorded, and the user was told why */
} program_start;

/* How many pointers long `room` must be. */
size_t environment_room(const program_start *start);

/* Entries keep their places, and new ones follow them. Leaves errno as it was. */
strings recording_environment(program_start *start, char **room);

/* Takes hooks out of this process's LD_PRELOAD if the system's own programs could not load them. */
void withdraw_foreign_hooks(const char *channel_value);
