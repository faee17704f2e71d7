/* JSON with no spaces, for the data of pages. */
#pragma once

#include "format/escape.h"

/* Writes a member that is a list: the body writes item `index`. It is two statements. */
#define EACH_IN_LIST(out, key, index, count) \
    write_string(out, ",\"" key "\":[");     \
    for (size_t index = 0; more_items(out, index, count); (index)++)

/* Writes what comes before an item, or ends the list. */
static inline bool more_items(writer *out, size_t index, size_t count)
{
    if (index || !count)
        write_char(out, index < count ? ',' : ']');
    return index < count;
}

/* These three write a member after the first. */
static inline void write_key(writer *out, const char *key)
{
    write_string(out, ",\"");
    write_string(out, key);
    write_string(out, "\":");
}

static inline void write_number(writer *out, const char *key, int64_t number)
{
    write_key(out, key);
    write_string(out, number < 0 ? "-" : "");
    write_decimal(out, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

static inline void write_text(writer *out, const char *key, const char *text)
{
    write_key(out, key);
    if (text)
        write_json_string(out, text);
    else
        write_string(out, "null");
}

/* With its first member. */
static inline void open_object(writer *out, const char *key, const char *text)
{
    write_format(out, "{\"%s\":", key);
    write_json_string(out, text);
}
