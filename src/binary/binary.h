/* One program or library, wherever it is loaded: its file and the debug files that belong to it.
 * Everything is found on first use, and may be asked for by several threads and signal handlers at
 * once: no function here waits or calls malloc. */
#pragma once

#include "base/file.h"

typedef struct binary binary;

typedef struct binary_source {
    const char *path; /* where it is or was, to look for debug files beside it */
    mapped_file file; /* known to be this build's; empty if it is gone */
    bytes image;      /* in place of a file, for the vDSO */
    bytes build_id;   /* needed only when there is neither */
} binary_source;

/* Takes over `file`, and copies the path and build ID. NULL when memory is exhausted. */
binary *binary_new(const binary_source *source);
void binary_free(binary *program);

/* False once one of its files has been overwritten in place. Nothing may be read from it then. */
bool binary_is_intact(const binary *program);

typedef struct binary_section {
    bytes content;    /* decompressed; empty if there is no such section */
    uint64_t address; /* as linked */
} binary_section;

typedef enum frame_section { EH_FRAME_HDR, EH_FRAME, DEBUG_FRAME } frame_section;

/* Only DEBUG_FRAME looks for a debug file. */
binary_section binary_frame_section(binary *program, frame_section which);
