/* Replays the rows of one block of an embedded table. Signal-safe. */
#pragma once

#include "base/cursor.h"
#include "symbols/resolve.h"
#include "symbols/table_format.h"

/* A place between two rows. */
typedef struct block_reader {
    uint64_t address; /* where the next row starts; UINT64_MAX after the last */
    cursor streams[STREAM_COUNT];
    bytes sites;
    size_t depth;      /* of the row just read */
    table_call *calls; /* the caller's, with room for the block's greatest depth */
    size_t greatest_depth;
} block_reader;

/* False if the block is damaged. */
bool block_reader_init(block_reader *reader, bytes block, uint64_t start);
bool block_read_row(block_reader *reader);

/* The row just read, as resolve_address gives it. */
size_t block_row_calls(const block_reader *reader, source_call *calls, size_t capacity);
