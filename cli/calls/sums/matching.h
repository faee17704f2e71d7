/* Tells which function of one run is which of another, though the program may have been edited, or
 * built in another folder. */
#pragma once

#include "calls/sums/profile.h"

typedef struct function_match {
    const function_profile *sides[2]; /* NULL where it did not run */
} function_match;

typedef LIST_OF(function_match) match_list;

/* Each function that ran is in one match. Release the list with free(list.items). */
match_list match_functions(const profile *before, const profile *after);
