/* The record of a binary's debug data: where it was looked for, and what was wrong with it. It
 * grows as the data is needed. Signal-safe. */
#pragma once

#include "binary/binary.h"

#include <stdatomic.h>

typedef enum finding_kind {
    FINDING_USED,    /* a debug file that belongs to the binary */
    FINDING_ABSENT,  /* a place that was tried */
    FINDING_IGNORED, /* a file that is there, but is of no use */
    FINDING_DAMAGED  /* part of a file that cannot be read */
} finding_kind;

typedef struct finding {
    finding_kind kind;
    const char *path;
    const char *text; /* a whole message, which names the file */
    _Atomic(struct finding *) next;
} finding;

/* Only so many of each kind are kept. */
enum { MAX_FINDINGS_OF_A_KIND = 32 };

/* The oldest, or NULL. They last as long as the binary. */
const finding *binary_findings(const binary *program);

static inline const finding *finding_next(const finding *previous)
{
    return previous->next;
}

static inline bool is_problem(const finding *found)
{
    return found->kind == FINDING_IGNORED || found->kind == FINDING_DAMAGED;
}

/* `format` is write_format's. A text that is already there is not added again. */
__attribute__((format(printf, 4, 5))) void add_finding(binary *program, finding_kind kind,
                                                       const char *path, const char *format, ...);

/* Static text for an errno of opening a file. strerror is not signal-safe. */
__attribute__((returns_nonnull)) const char *file_error_text(int error);
