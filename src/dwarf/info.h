/* The debug sections of one file. Whoever holds the file supplies them through a `debug_host`.
 * All that is read from them is built on first use and never changes, so threads and signal
 * handlers share it. */
#pragma once

#include "base/cache.h"
#include "base/cursor.h"
#include "base/pages.h"

typedef enum debug_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_LINE,
    DEBUG_STR,
    DEBUG_LINE_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_ARANGES,
    DEBUG_CU_INDEX,
    DEBUG_SECTION_COUNT
} debug_section;

typedef struct debug_info debug_info;
typedef struct debug_unit debug_unit;

#define WHOLE_SECTION UINT64_MAX

typedef struct debug_host {
    /* The start of a section: all of it, or at least `needed` bytes. */
    bytes (*section)(debug_info *info, debug_section which, uint64_t needed);
    /* The file that dwz moved shared entries to, or NULL. */
    debug_info *(*supplement)(debug_info *info);
    /* The unit in a .dwo or .dwp file that a skeleton stands for, or NULL. */
    debug_unit *(*split_unit)(debug_unit *skeleton);
    void (*damaged)(debug_info *info, debug_section which, uint64_t offset, const char *problem);
} debug_host;

/* The host sets the first four fields, and zeroes the rest. */
struct debug_info {
    const debug_host *host;
    arena *memory;
    /* Linkers leave the entries of code that they dropped, with addresses outside this range. */
    uint64_t code_start, code_end;

    cache units;         /* by offset + 1 */
    cache abbreviations; /* by offset + 1 */
    cache line_tables;   /* by offset + 1 */
    _Atomic(const struct unit_list *) unit_list;
    _Atomic(const struct unit_index *) listed_units, unlisted_units;
    _Atomic(struct workspace *) spare_workspace;
};

void debug_info_deinit(debug_info *info);

static inline bytes debug_bytes(debug_info *info, debug_section which, uint64_t needed)
{
    return info->host->section(info, which, needed);
}

static inline void debug_damaged(debug_info *info, debug_section which, uint64_t offset,
                                 const char *problem)
{
    info->host->damaged(info, which, offset, problem);
}

static inline bool debug_is_live(const debug_info *info, uint64_t start, uint64_t end)
{
    return info->code_start <= start && start < end && end <= info->code_end;
}

/* The body of the record at `offset`, which begins with its length. The cursor has failed if that
 * does not fit in the section. */
cursor debug_record(debug_info *info, debug_section which, uint64_t offset, bool *is_64_bit);

/* Empty buffers for building a table. Reusing them saves faulting in fresh pages for each unit. */
typedef struct workspace {
    buffer buffers[4];
} workspace;

/* NULL when memory is exhausted. */
workspace *workspace_take(debug_info *info);
void workspace_return(debug_info *info, workspace *work);
