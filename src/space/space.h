/* An address space, which may be this process, another one or a core file: its modules and a way
 * to read its memory. */
#pragma once

#include "base/cache.h"
#include "binary/binary.h"

/* One load of a program or library. It lasts as long as its space, even if it is unloaded. */
typedef struct module {
    struct space *space;
    const char *path;
    bytes build_id;
    uint64_t bias; /* an address in the space, less this, is the address as linked */
    uint64_t start, end;
    uint64_t code_start, code_end; /* around all its executable segments */

    /* Where the space holds the call-frame tables in our own memory, so that no file is needed. */
    binary_section loaded_tables; /* the segment around .eh_frame_hdr and .eh_frame */
    uint64_t loaded_header;       /* address of .eh_frame_hdr, as linked */

    /* Made on first use, by the folder that is named. */
    _Atomic(binary *) binary;                       /* space/ */
    _Atomic(struct frame_index *) frame_indexes[2]; /* unwind/ */
    cache frames[2];                                /* symbols/ */
} module;

typedef struct space {
    const struct machine *machine;
    arena *memory; /* lasts as long as the space */

    /* False if any of it is unreadable. Never faults. */
    bool (*read)(struct space *space, uint64_t address, void *out, size_t size);
    /* NULL if none is loaded there. */
    module *(*module_at)(struct space *space, uint64_t address);
    /* Never another build's file. NULL when memory is exhausted. */
    binary *(*open_binary)(struct space *space, module *module);
} space;

/* The module's files, opened on first use. NULL if memory is exhausted or they were overwritten. */
binary *module_binary(module *module);
