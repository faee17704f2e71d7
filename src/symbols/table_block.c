#include "symbols/table_block.h"

#include "dwarf/scopes.h"

bool block_reader_init(block_reader *reader, bytes block, uint64_t start)
{
    cursor in = cursor_at(block, 0);
    *reader = (block_reader){.address = start, .greatest_depth = (size_t)cursor_uleb(&in)};
    uint64_t sizes[STREAM_COUNT];
    for (table_stream stream = 0; stream < STREAM_COUNT; stream++)
        sizes[stream] = cursor_uleb(&in);
    for (table_stream stream = 0; stream < STREAM_COUNT; stream++)
        reader->streams[stream] = cursor_at(cursor_bytes(&in, sizes[stream]), 0);
    cursor sites = reader->streams[STREAM_SITES];
    reader->sites = cursor_bytes(&sites, cursor_left(&sites));
    return !in.failed && reader->greatest_depth <= MAX_ENTRY_DEPTH;
}

static void read_site(cursor *in, source_call *call)
{
    call->function_line = (uint32_t)cursor_uleb(in);
    const char *function = cursor_string(in), *file = cursor_string(in);
    call->function = *function ? function : NULL;
    call->file = *file ? file : NULL;
}

/* Lines then count from the function's first. A site is spelled out where it is first used. */
static void change_site(block_reader *reader, table_call *call)
{
    cursor *unused = &reader->streams[STREAM_SITES];
    call->site = (uint32_t)cursor_uleb(&reader->streams[STREAM_NUMBERS]);
    if (!call->site) {
        call->site = (uint32_t)cursor_offset(unused) + 1;
        read_site(unused, &(source_call){0});
    }
    cursor site = cursor_at(reader->sites, call->site - 1);
    call->line = (uint32_t)cursor_uleb(&site);
}

static void change_call(block_reader *reader, table_call *call, uint8_t changes)
{
    cursor *numbers = &reader->streams[STREAM_NUMBERS];
    if (changes & CHANGE_SITE)
        change_site(reader, call);
    if (changes & CHANGE_LINE)
        call->line += (uint32_t)cursor_sleb(&reader->streams[STREAM_LINES]);
    call->column = (uint32_t)cursor_uleb(&reader->streams[STREAM_COLUMNS]);
    call->is_part = changes & CHANGE_IS_PART;
    if (changes & CHANGE_LINE_STARTS)
        call->line_start = reader->address;
    if (changes & CHANGE_FUNCTION_STARTS)
        call->function_start = reader->address;
    if (changes & CHANGE_STARTS_GIVEN) {
        call->function_start = reader->address - cursor_uleb(numbers);
        call->line_start = reader->address - cursor_uleb(numbers);
    }
}

bool block_read_row(block_reader *reader)
{
    size_t level = reader->depth ? reader->depth - 1 : 0;
    uint8_t changes;
    do {
        changes = cursor_u8(&reader->streams[STREAM_CHANGES]);
        if (changes & CHANGE_LEVEL)
            level = (size_t)cursor_uleb(&reader->streams[STREAM_NUMBERS]);
        if (level > reader->depth || level >= reader->greatest_depth)
            return false;
        if (level == reader->depth)
            reader->calls[reader->depth++] = (table_call){0};
        change_call(reader, &reader->calls[level++], changes);
    } while (changes & CHANGE_HAS_CALLEE);
    reader->depth = level;
    cursor *addresses = &reader->streams[STREAM_ADDRESSES];
    reader->address =
        cursor_left(addresses) ? reader->address + cursor_uleb(addresses) : UINT64_MAX;
    return !reader->streams[STREAM_CHANGES].failed;
}

size_t block_row_calls(const block_reader *reader, source_call *calls, size_t capacity)
{
    source_call call = {0};
    for (size_t level = 0; level < reader->depth; level++) {
        const table_call *stored = &reader->calls[level];
        cursor site = cursor_at(reader->sites, stored->site - 1);
        call = (source_call){.line = stored->line,
                             .column = stored->column,
                             .function_start = stored->function_start,
                             .line_start = stored->line ? stored->line_start : 0,
                             .is_part = stored->is_part};
        read_site(&site, &call);
        if (reader->depth - 1 - level < capacity)
            calls[reader->depth - 1 - level] = call;
    }
    return reader->depth > 1 || call.function || call.file ? reader->depth : 0;
}
