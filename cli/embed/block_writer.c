#include "embed/block_writer.h"

#include <stdlib.h>

static inline void put_byte(buffer *out, uint64_t value)
{
    *(uint8_t *)allocated(buffer_extend(out, 1)) = (uint8_t)value;
}

static void put_uleb(buffer *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        put_byte(out, value | 0x80);
    put_byte(out, value);
}

static void put_sleb(buffer *out, int64_t value)
{
    for (; value < -0x40 || value >= 0x40; value >>= 7)
        put_byte(out, (uint64_t)value | 0x80);
    put_byte(out, value & 0x7f);
}

static void put_string(buffer *out, const char *text)
{
    append_bytes(out, text ?: "", text ? strlen(text) + 1 : 1);
}

static bool has_site_of(const written_call *known, const source_call *call)
{
    return known->stored.site && known->function_line == call->function_line &&
           same_text(known->function, call->function) && same_text(known->file, call->file);
}

static bool has_starts_of(const table_call *known, const source_call *call)
{
    return known->function_start == call->function_start &&
           (!call->line || known->line_start == call->line_start);
}

static bool is_same_call(const written_call *known, const source_call *call)
{
    const table_call *stored = &known->stored;
    return stored->line == call->line && stored->column == call->column &&
           stored->is_part == call->is_part && has_starts_of(stored, call) &&
           has_site_of(known, call);
}

static void change_site(block_writer *block, written_call *known, const source_call *call)
{
    buffer *sites = &block->streams[STREAM_SITES];
    size_t offset = sites->size;
    put_uleb(sites, call->function_line);
    put_string(sites, call->function);
    put_string(sites, call->file);
    bytes all = {sites->data, sites->size}, site = bytes_from(all, offset);
    uintptr_t hash = (uintptr_t)bytes_hash(site, 0);
    uintptr_t earlier = cache_get(&block->sites, hash);
    if (earlier && bytes_equal(site, bytes_slice(all, earlier - 1, site.size))) {
        sites->size = offset;
    } else {
        cache_put(&block->sites, &block->memory, hash, offset + 1);
        earlier = 0;
    }
    put_uleb(&block->streams[STREAM_NUMBERS], earlier);
    known->stored.site = (uint32_t)(earlier ?: offset + 1);
    known->stored.line = known->function_line = call->function_line;
    known->function = call->function;
    known->file = call->file;
}

static unsigned change_starts(block_writer *block, table_call *stored, const source_call *call)
{
    unsigned changes = 0;
    if (call->function_start == block->address) {
        stored->function_start = block->address;
        changes |= CHANGE_FUNCTION_STARTS;
    }
    if (call->line_start == block->address) {
        stored->line_start = block->address;
        changes |= CHANGE_LINE_STARTS;
    }
    if (has_starts_of(stored, call))
        return changes;
    put_uleb(&block->streams[STREAM_NUMBERS], block->address - call->function_start);
    put_uleb(&block->streams[STREAM_NUMBERS], block->address - call->line_start);
    stored->function_start = call->function_start;
    stored->line_start = call->line_start;
    return CHANGE_STARTS_GIVEN;
}

static unsigned change_call(block_writer *block, written_call *known, const source_call *call)
{
    table_call *stored = &known->stored;
    unsigned changes = call->is_part ? CHANGE_IS_PART : 0;
    if (!has_site_of(known, call)) {
        change_site(block, known, call);
        changes |= CHANGE_SITE;
    }
    if (stored->line != call->line) {
        put_sleb(&block->streams[STREAM_LINES], (int32_t)(call->line - stored->line));
        changes |= CHANGE_LINE;
    }
    put_uleb(&block->streams[STREAM_COLUMNS], call->column);
    stored->line = call->line;
    stored->column = call->column;
    stored->is_part = call->is_part;
    return changes | change_starts(block, stored, call);
}

void block_add_row(block_writer *block, uint64_t address, const source_call *calls, size_t count)
{
    static const source_call unknown;
    const source_call *outermost = count ? &calls[count - 1] : &unknown;
    size_t depth = count ?: 1, old_depth = block->calls.count, level = 0;
    while (level < depth && level < old_depth &&
           is_same_call(&block->calls.items[level], outermost - level))
        level++;
    if (level == depth && depth == old_depth)
        return;
    if (block->row_count++)
        put_uleb(&block->streams[STREAM_ADDRESSES], address - block->address);
    else
        block->start = address;
    block->address = address;
    level -= level == depth;
    unsigned changes = level == (old_depth ? old_depth - 1 : 0) ? 0 : CHANGE_LEVEL;
    if (changes)
        put_uleb(&block->streams[STREAM_NUMBERS], level);
    for (; level < depth; level++, changes = 0) {
        if (level == block->calls.count)
            LIST_ADD(block->calls, (written_call){0});
        changes |= change_call(block, &block->calls.items[level], outermost - level);
        put_byte(&block->streams[STREAM_CHANGES],
                 changes | (level + 1 < depth ? CHANGE_HAS_CALLEE : 0));
    }
    block->calls.count = depth;
    if (depth > block->greatest_depth)
        block->greatest_depth = depth;
}

size_t block_size(const block_writer *block)
{
    size_t size = 0;
    for (table_stream stream = 0; stream < STREAM_COUNT; stream++)
        size += block->streams[stream].size;
    return size;
}

void block_finish(block_writer *block, buffer *out)
{
    put_uleb(out, block->greatest_depth);
    for (table_stream stream = 0; stream < STREAM_COUNT; stream++)
        put_uleb(out, block->streams[stream].size);
    for (table_stream stream = 0; stream < STREAM_COUNT; stream++) {
        append_bytes(out, block->streams[stream].data, block->streams[stream].size);
        block->streams[stream].size = 0;
    }
    block->row_count = block->greatest_depth = block->calls.count = 0;
    block->sites = (cache){NULL};
    arena_deinit(&block->memory);
}

void block_writer_deinit(block_writer *block)
{
    for (table_stream stream = 0; stream < STREAM_COUNT; stream++)
        buffer_deinit(&block->streams[stream]);
    free(block->calls.items);
    arena_deinit(&block->memory);
}
