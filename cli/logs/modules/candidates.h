/* The files that may be the one that a frame names by its path alone. */
#pragma once

#include "io/memory.h"
#include "logs/modules/modules.h"
#include "logs/syntax/syntax.h"

typedef struct candidates {
    LIST_OF(log_module *) builds; /* one file of each, the likeliest first */
    const log_module *rebuilt;    /* the file at that path, if it is newer than the log */
} candidates;

/* `written_by_ns` is when the log last changed, or 0. Release `builds.items` with free(). */
candidates find_candidates(const line_facts *facts, uint64_t written_by_ns);
