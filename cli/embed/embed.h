/* Stores a table of names and lines in a program or library. */
#pragma once

#include <stdbool.h>

typedef struct embed_settings {
    const char *from; /* the debug file; NULL to search for it */
    bool strips;
} embed_settings;

/* On failure, ends the command with a message, and leaves the file as it was. */
void embed_table(const char *path, const embed_settings *settings);
