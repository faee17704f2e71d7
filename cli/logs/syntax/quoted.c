#include "logs/syntax/quoted.h"

#include "format/escape.h"
#include "io/memory.h"
#include "logs/syntax/scan.h"

#include <jansson.h>

/* Only after `:` or `=`, since the python and jcl styles have quotes of their own. */
static bool take_literal(span *rest, span *literal)
{
    for (span before; take_until(rest, "\"", &before);) {
        size_t size = 0;
        while (size < rest->size && rest->text[size] != '"')
            size += rest->text[size] == '\\' ? 2 : 1;
        take_end(&before, " ");
        if (size >= rest->size)
            return false;
        if (ends_with(before, ":") || ends_with(before, "=")) {
            *literal = (span){rest->text, size};
            *rest = span_between(span_end(*literal) + 1, span_end(*rest));
            return true;
        }
    }
    return false;
}

bool take_quoted(span *rest, span *literal, buffer *text)
{
    while (take_literal(rest, literal)) {
        if (find_candidate(literal->text, span_end(*literal)) == span_end(*literal))
            continue;
        json_t *string = json_loadb(literal->text - 1, literal->size + 2, JSON_DECODE_ANY, NULL);
        if (!string)
            continue;
        size_t size = json_string_length(string);
        text->size = 0;
        memcpy(allocated(buffer_extend(text, size + SCAN_OVERRUN)), json_string_value(string),
               size);
        text->size = size;
        json_decref(string);
        return true;
    }
    return false;
}

void write_quoted(writer *out, span text)
{
    char storage[512];
    writer string = writer_to_memory(storage, sizeof storage);
    write_json_bytes(&string, text.text, text.size);
    write_bytes(out, (const char *)allocated(writer_text(&string)) + 1, string.size - 2);
    writer_deinit(&string);
}

void write_each_quoted(writer *out, span line, span literal, span texts)
{
    /* Without a newline of their own, the texts have one only to part them. */
    bool keeps_newlines = ends_with(texts, "\n");
    while (texts.size) {
        span text = texts;
        if (!take_until(&texts, "\n", &text))
            texts.size = 0;
        text.size += keeps_newlines;
        write_span(out, span_between(line.text, literal.text));
        write_quoted(out, text);
        write_span(out, span_between(span_end(literal), span_end(line)));
        if (texts.size && !ends_with(line, "\n") && !ends_with(line, "\r"))
            write_char(out, '\n');
    }
}
