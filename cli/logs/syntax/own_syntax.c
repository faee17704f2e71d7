#include "logs/syntax/syntax.h"

#include "format/format.h"
#include "io/message.h"

enum { NOTE_INDENT = 4, PYTHON_INDENT = 2, DOTNET_INDENT = 3, JCL_ADDRESS_DIGITS = 16 };

/* Some loggers drop the indentation. */
static span body_from(span text, const char *start, int indent)
{
    while (indent-- && start > text.text && start[-1] == ' ')
        start--;
    return span_between(start, span_end(text));
}

void report_later_format(void)
{
    message_once("the log has traces in a later format: update cairn to resolve them");
}

bool take_listed_frame(span *listed, listed_frame *frame)
{
    *frame = (listed_frame){0};
    if (!take_number(listed, " 0x", 16, &frame->offset))
        return false;
    frame->is_named = take_number(listed, "+0x", 16, &frame->function_offset);
    frame->offset += frame->function_offset;
    return true;
}

static bool parse_module(span rest, line_facts *facts)
{
    uint64_t version, omit = 0;
    if (!take_number(&rest, "[cairn-module/", 10, &version) || !take_start(&rest, " "))
        return false;
    if (version > FORMAT_VERSION) {
        report_later_format();
        return false;
    }
    const char *id = span_find_last(rest, " build-id ");
    if (!id)
        return false;
    facts->kind = LINE_MODULE;
    facts->module = span_between(rest.text, id);
    rest = span_between(id + strlen(" build-id "), span_end(rest));
    if (!take_start(&rest, "none"))
        facts->build_id = take_digits(&rest, 16);
    if (!take_number(&rest, " base 0x", 16, &facts->address))
        return false;
    facts->format.order =
        take_start(&rest, " outermost-first") ? CAIRN_OUTERMOST_FIRST : CAIRN_INNERMOST_FIRST;
    facts->format.keep_recursion = take_start(&rest, " unfolded");
    take_number(&rest, " jcl-omit ", 10, &omit);
    facts->format.jcl_omit = (unsigned)omit;
    facts->listed = rest;
    for (listed_frame frame; take_listed_frame(&rest, &frame);)
        continue;
    return span_equal(rest, span_of("]"));
}

static bool parse_fold(span rest, line_facts *facts)
{
    if (take_number(&rest, "[", 10, &facts->count)) {
        facts->kind = LINE_LEFT_OUT;
        return span_equal(rest,
                          span_of(facts->count == 1 ? " frame left out]" : " frames left out]"));
    }
    facts->kind = LINE_FOLD;
    facts->count = 1;
    bool has_count =
        take_start(&rest, "[previous frame") ||
        (take_number(&rest, "[previous ", 10, &facts->count) && take_start(&rest, " frames"));
    return has_count && take_number(&rest, " repeated ", 10, &facts->times) && facts->count &&
           facts->times && span_equal(rest, span_of(" times in all]"));
}

static bool parse_note(span text, line_facts *facts)
{
    if (!ends_with(text, "]"))
        return false;
    const char *module_start = span_find(text, "[cairn-module/");
    const char *start = module_start ? module_start : span_find_last(text, "[");
    if (!start)
        return false;
    facts->body = body_from(text, start, NOTE_INDENT);
    span rest = span_between(start, span_end(text));
    return module_start ? parse_module(rest, facts) : parse_fold(rest, facts);
}

/* name+0xa4 or 0x11c9 */
static bool parse_place(span place, span name, line_facts *facts)
{
    if (take_last_number(&place, "+0x", 16, &facts->offset))
        facts->function = place;
    else if (!take_last_number(&place, "0x", 16, &facts->offset) || place.size)
        return false;
    facts->module = name;
    facts->kind = span_equal(name, span_of("<unknown>")) ? LINE_RESOLVED : LINE_RAW;
    return true;
}

static bool parse_place_in_module(span rest, line_facts *facts)
{
    span place;
    return take_until(&rest, " in ", &place) && parse_place(place, rest, facts);
}

bool find_frame_number(span text, line_facts *facts, span *rest)
{
    /* The last one, as some prefixes are numbered too. */
    const char *start;
    for (span left = text; (start = span_find_last(left, "#"));
         left.size = (size_t)(start - text.text)) {
        *rest = span_between(start, span_end(text));
        if (take_number(rest, "#", 10, &facts->number) && take_start(rest, " ")) {
            facts->style = CAIRN_STYLE_DEFAULT;
            facts->body = span_between(start, span_end(text));
            return true;
        }
    }
    return false;
}

/* f at file.c:9:5, and not "#2 was at 10:30" */
static bool ends_in_source_line(span rest)
{
    uint64_t number;
    span function;
    if (!take_last_number(&rest, ":", 10, &number))
        return false;
    take_last_number(&rest, ":", 10, &number);
    if (!take_until(&rest, " at ", &function))
        return false;
    take_digits(&rest, 10);
    return rest.size;
}

static bool parse_default(span text, line_facts *facts)
{
    span rest;
    return find_frame_number(text, facts, &rest) &&
           (parse_place_in_module(rest, facts) || ends_in_source_line(rest));
}

static bool parse_python(span text, line_facts *facts)
{
    span rest = text, before, file;
    if (!take_until(&rest, "File \"", &before) || !take_until(&rest, "\", ", &file))
        return false;
    facts->style = CAIRN_STYLE_PYTHON;
    facts->body = body_from(text, span_end(before), PYTHON_INDENT);
    return starts_with(rest, "line ") ||
           (take_start(&rest, "in ") && parse_place(rest, file, facts));
}

static bool parse_dotnet(span text, line_facts *facts)
{
    span rest = text, before;
    if (!take_until(&rest, "   at ", &before) && !take_start(&rest, "at ") &&
        !take_until(&rest, ": at ", &before))
        return false;
    facts->style = CAIRN_STYLE_DOTNET;
    facts->body = body_from(text, rest.text - strlen("at "), DOTNET_INDENT);
    uint64_t line;
    return take_last_number(&rest, ":line ", 10, &line) || parse_place_in_module(rest, facts);
}

/* (000011C9){app} before the address. Returns where the frame's text begins. */
static const char *parse_jcl_module(span before, line_facts *facts)
{
    const char *start = span_end(before), *brace;
    if (!take_end(&before, " "))
        return start;
    if (ends_with(before, "}") && (brace = span_find_last(before, "{"))) {
        facts->module = span_between(brace + 1, span_end(before) - 1);
        before = span_between(before.text, start = brace);
    }
    uint64_t offset;
    if (take_end(&before, ")") && take_last_number(&before, "(", 16, &offset))
        start = span_end(before);
    return start;
}

static bool parse_jcl(span text, line_facts *facts)
{
    span rest = text, before;
    for (bool is_address = false; !is_address;) {
        if (!take_until(&rest, "[", &before))
            return false;
        span digits = take_digits(&rest, 16);
        is_address = digits.size == JCL_ADDRESS_DIGITS && take_start(&rest, "]") &&
                     take_number(&digits, "", 16, &facts->address);
    }
    facts->style = CAIRN_STYLE_JCL;
    const char *start = parse_jcl_module(span_between(text.text, span_end(before)), facts);
    facts->body = span_between(start, span_end(text));
    if (span_find(rest, " (Line "))
        return true;
    if (!rest.size) {
        facts->kind = start == span_end(before) ? LINE_RESOLVED : LINE_RAW;
        return true;
    }
    facts->kind = LINE_RAW;
    if (!take_start(&rest, " ") || !take_last_number(&rest, " + $", 16, &facts->offset))
        return false;
    facts->function = rest;
    return true;
}

bool parse_own_line(span text, line_facts *facts)
{
    if (parse_note(text, facts))
        return true;
    span frame = text;
    line_facts marks = {.kind = LINE_RESOLVED};
    marks.is_tail_call = take_end(&frame, " (tail call)");
    marks.is_exact = take_end(&frame, " (exact)");
    marks.is_signal_frame = take_end(&frame, " (signal frame)");
    take_end(&frame, " (inlined)");
    /* Most lines that come here are no frames, and one search rules out half of the styles. */
    static bool (*const parsers[])(span, line_facts *) = {parse_python, parse_dotnet, parse_jcl,
                                                          parse_default};
    for (size_t i = span_find(frame, " in ") ? 0 : 2; i < COUNT_OF(parsers); i++) {
        *facts = marks;
        if (parsers[i](frame, facts)) {
            facts->body = span_between(facts->body.text, span_end(text));
            return true;
        }
    }
    return false;
}
