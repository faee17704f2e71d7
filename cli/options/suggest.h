/* Finds the word that a mistyped one was meant to be. */
#pragma once

#include <stddef.h>

typedef struct suggestion {
    const char *typed;
    const char *word; /* the nearest so far; NULL if none was near */
    size_t distance;
} suggestion;

/* Borrows `word`. */
void suggestion_consider(suggestion *nearest, const char *word);
