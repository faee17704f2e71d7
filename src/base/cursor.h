/* The one way to read binary input: little-endian and bounds-checked. A read past the end gives
 * zero and fails the cursor for good, so a parser checks once per record, not once per field. */
#pragma once

#include "base/bytes.h"

typedef struct cursor {
    const uint8_t *start;
    const uint8_t *next;
    const uint8_t *end;
    bool failed;
} cursor;

/* The offset stays where the failure happened, for messages. */
static inline void cursor_fail(cursor *in)
{
    in->failed = true;
    in->end = in->next;
}

static inline size_t cursor_offset(const cursor *in)
{
    return (size_t)(in->next - in->start);
}

static inline size_t cursor_left(const cursor *in)
{
    return (size_t)(in->end - in->next);
}

static inline bool cursor_skip(cursor *in, uint64_t size)
{
    if (__builtin_expect(size > cursor_left(in), 0)) {
        cursor_fail(in);
        return false;
    }
    in->next += size;
    return true;
}

static inline cursor cursor_at(bytes input, uint64_t offset)
{
    const uint8_t *start = input.size ? input.data : (const uint8_t *)"";
    cursor in = {start, start, start + input.size, false};
    cursor_skip(&in, offset);
    return in;
}

static inline bytes cursor_bytes(cursor *in, uint64_t size)
{
    const uint8_t *data = in->next;
    return cursor_skip(in, size) ? (bytes){data, (size_t)size} : (bytes){0};
}

/* Splits off the next `size` bytes. The part counts offsets from the same start as the whole. */
static inline cursor cursor_take(cursor *in, uint64_t size)
{
    const uint8_t *first = in->next;
    cursor_skip(in, size);
    return (cursor){in->start, first, in->next, in->failed};
}

static inline bool cursor_copy(cursor *in, void *out, size_t size)
{
    const uint8_t *data = in->next;
    if (!cursor_skip(in, size)) {
        memset(out, 0, size);
        return false;
    }
    memcpy(out, data, size);
    return true;
}

static inline uint64_t cursor_unsigned(cursor *in, size_t size)
{
    uint64_t value = 0;
    if (size > sizeof value)
        cursor_fail(in);
    else
        cursor_copy(in, &value, size);
    return value;
}

static inline uint8_t cursor_u8(cursor *in)
{
    return (uint8_t)cursor_unsigned(in, 1);
}

static inline uint16_t cursor_u16(cursor *in)
{
    return (uint16_t)cursor_unsigned(in, 2);
}

static inline uint32_t cursor_u32(cursor *in)
{
    return (uint32_t)cursor_unsigned(in, 4);
}

static inline uint64_t cursor_u64(cursor *in)
{
    return cursor_unsigned(in, 8);
}

/* An address or offset of a 64-bit or a 32-bit format. */
static inline uint64_t cursor_word(cursor *in, bool is_64_bit)
{
    return is_64_bit ? cursor_u64(in) : cursor_u32(in);
}

static inline uint64_t cursor_leb(cursor *in, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = cursor_u8(in);
        if (shift < 64) {
            value |= (uint64_t)(byte & 0x7f) << shift;
            shift += 7;
        }
    } while (byte & 0x80);
    if (is_signed && shift < 64 && (byte & 0x40))
        value |= UINT64_MAX << shift;
    return value;
}

static inline uint64_t cursor_uleb(cursor *in)
{
    if (__builtin_expect(in->next != in->end && *in->next < 0x80, 1))
        return *in->next++;
    return cursor_leb(in, false);
}

static inline int64_t cursor_sleb(cursor *in)
{
    return (int64_t)cursor_leb(in, true);
}

/* Gives "" on failure. */
static inline const char *cursor_string(cursor *in)
{
    const uint8_t *first = in->next;
    const uint8_t *last = memchr(first, 0, cursor_left(in));
    if (!last) {
        cursor_fail(in);
        return "";
    }
    in->next = last + 1;
    return (const char *)first;
}
