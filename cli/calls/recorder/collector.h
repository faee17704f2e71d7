/* The recorder's end of the channel: copies the threads' chunks to the file, in order. */
#pragma once

#include "calls/recorder/namer.h"

/* What the recorder remembers of a chunk. */
typedef struct chunk_progress {
    uint32_t written;
    bool is_introduced;
    uint64_t alive_ticks; /* when its thread was last seen running */
} chunk_progress;

typedef struct pending_chunk {
    uint64_t order;
    uint32_t index, size;
    bool is_sealed, is_dead;
} pending_chunk;

typedef struct collector {
    channel *shared;
    int id;
    recording_file *file;
    namer names;
    LIST_OF(const uint8_t *) segments;
    LIST_OF(chunk_progress) progress;
    LIST_OF(pending_chunk) pending;
    double next_roll_call;
} collector;

/* The caller fills in the channel's settings. */
void collector_init(collector *sink, recording_file *file, const name_filters *filters);
void collector_deinit(collector *sink);

/* Answers all that wait, and copies all that has been committed. After the last time, every thread
 * counts as ended. */
void collect(collector *sink, bool is_last_time);

/* Whether any process that has made a recorded call is still running the same program. */
bool has_recorded_processes(const collector *sink);
