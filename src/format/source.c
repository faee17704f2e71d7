#include "format/source.h"

#include "base/file.h"
#include "format/escape.h"

enum { MAX_LINE_SIZE = 200 };

static bytes take_line(bytes *rest)
{
    const uint8_t *newline = memchr(rest->data, '\n', rest->size);
    bytes line = {rest->data, newline ? (size_t)(newline - rest->data) : rest->size};
    *rest = bytes_from(*rest, line.size + 1);
    if (line.size && line.data[line.size - 1] == '\r')
        line.size--;
    return line;
}

static void print_text(const printer *to, bytes line)
{
    size_t size = line.size < MAX_LINE_SIZE ? line.size : MAX_LINE_SIZE;
    while (size && size < line.size && (line.data[size] & 0xc0) == 0x80)
        size--;
    if (size)
        write_escaped_lines(to->out, (const char *)line.data, size);
    if (size < line.size)
        write_string(to->out, "...");
    print_colour(to, PLAIN);
    write_char(to->out, '\n');
}

static void print_alone(const printer *to, bytes line)
{
    while (line.size && (line.data[0] == ' ' || line.data[0] == '\t'))
        line = bytes_from(line, 1);
    write_string(to->out, "    ");
    print_colour(to, FAINT);
    print_text(to, line);
}

static void print_numbered(const printer *to, bytes line, int number, bool is_current)
{
    print_colour(to, is_current ? PLAIN : FAINT);
    write_format(to->out, "  %c %5d | ", is_current ? '>' : ' ', number);
    print_text(to, line);
}

static void print_lines(const printer *to, bytes rest, int current, int around)
{
    if (bytes_equal(bytes_slice(rest, 0, 3), (bytes){(const uint8_t *)"\xef\xbb\xbf", 3}))
        rest = bytes_from(rest, 3);
    for (int number = 1; rest.size && number - around <= current; number++) {
        bytes line = take_line(&rest);
        if (around && number >= current - around)
            print_numbered(to, line, number, number == current);
        else if (number == current)
            print_alone(to, line);
    }
}

void print_source(const printer *to, const cairn_frame *frame, int around)
{
    /* A relative path was relative to a folder that we do not know. */
    mapped_file source;
    if (!frame->line || !frame->file || frame->file[0] != '/' ||
        mapped_file_init(&source, frame->file) != 0)
        return;
    uint64_t built_ns = frame->module ? file_version_of(frame->module).modified_ns : 0;
    if (!built_ns || source.version.modified_ns <= built_ns)
        print_lines(to, source.content, frame->line, around);
    mapped_file_deinit(&source);
}
