#include "format/error_text.h"

#include "base/libc.h"
#include "format/escape.h"
#include "format/json.h"
#include "format/report.h"

static const char *errno_text(int number)
{
    const char *text = strerrordesc_np(number);
    return text ? text : "Unknown error";
}

static void print_heading(const printer *to, const char *lead, const error_facts *error)
{
    write_string(to->out, lead);
    print_coloured(to, ALARM_COLOUR, error->type);
    if (error->number)
        write_format(to->out, " [errno %d, %s]", error->number, errno_text(error->number));
    write_string(to->out, *error->message ? ": " : "");
    write_message_lines(to->out, error->message);
}

static bool says_something(frame_list trace)
{
    return trace.count || trace.end != WALK_COMPLETE;
}

static void print_trace(const printer *to, const error_facts *error)
{
    size_t size = error->provided_trace ? strlen(error->provided_trace) : 0;
    if (size) {
        write_escaped_lines(to->out, error->provided_trace, size);
        write_string(to->out, error->provided_trace[size - 1] == '\n' ? "" : "\n");
    } else if (says_something(error->trace)) {
        print_frames(to, error->trace, (detail_source){0});
    }
}

static void print_in_order(const printer *to, const error_story *story)
{
    for (size_t i = 0; i < story->count; i++) {
        print_heading(to, i ? "caused by " : "", &story->errors[i]);
        print_trace(to, &story->errors[i]);
    }
}

static void print_as_python(const printer *to, const error_story *story)
{
    for (size_t i = story->count; i-- > 0;) {
        print_trace(to, &story->errors[i]);
        print_heading(to, "", &story->errors[i]);
        write_string(to->out, i ? "\nThe error above caused the one below:\n\n" : "");
    }
}

static void print_as_dotnet(const printer *to, const error_story *story)
{
    for (size_t i = 0; i < story->count; i++)
        print_heading(to, i ? " ---> " : "", &story->errors[i]);
    for (size_t i = story->count; i-- > 0;) {
        print_trace(to, &story->errors[i]);
        write_string(to->out, i ? "   --- End of the cause's trace ---\n" : "");
    }
}

static void print_as_text(const printer *to, const error_story *story)
{
    if (to->format.style == CAIRN_STYLE_PYTHON)
        print_as_python(to, story);
    else if (to->format.style == CAIRN_STYLE_DOTNET)
        print_as_dotnet(to, story);
    else
        print_in_order(to, story);
    if (story->causes_left_out)
        write_format(to->out, "    [causes left out: %zu]\n", story->causes_left_out);
}

static void print_text_report(const printer *to, const error_story *story)
{
    const uncaught_facts *uncaught = story->uncaught;
    print_coloured(to, ALARM_COLOUR, "cairn: uncaught error");
    write_format(to->out, ", thread %d \"", uncaught->thread_id);
    write_escaped(to->out, uncaught->thread_name);
    write_string(to->out, "\"\n");
    print_as_text(to, story);
    if (says_something(uncaught->thrown_from)) {
        write_string(to->out, "\nlast thrown from:\n");
        print_frames(to, uncaught->thrown_from, (detail_source){0});
    }
    print_report_rest(to, &(report){.pid = uncaught->pid, .time = uncaught->time});
}

static void write_json_error_members(writer *out, const error_facts *error)
{
    write_string(out, "\"type\": ");
    write_json_string(out, error->type);
    write_json_member(out, "message", error->message);
    if (error->number) {
        write_format(out, ", \"errno\": %d", error->number);
        write_json_member(out, "errno_text", errno_text(error->number));
    }
    write_json_member(out, "provided_trace", error->provided_trace);
}

static void print_json_causes(const printer *to, const error_story *story)
{
    write_string(to->out, ", \"causes\": [");
    for (size_t i = 1; i < story->count; i++) {
        write_string(to->out, i > 1 ? ", {" : "{");
        write_json_error_members(to->out, &story->errors[i]);
        write_string(to->out, ", ");
        print_json_frames(to, story->errors[i].trace, (detail_source){0});
        write_char(to->out, '}');
    }
    write_char(to->out, ']');
    if (story->causes_left_out)
        write_format(to->out, ", \"causes_left_out\": %zu", story->causes_left_out);
}

static void print_story_modules(const printer *to, const error_story *story)
{
    outline plan;
    outline_init(&plan, to, (frame_list){0}, 0);
    for (size_t i = 0; i < story->count; i++)
        outline_add_modules(&plan, story->errors[i].trace);
    if (story->uncaught)
        outline_add_modules(&plan, story->uncaught->thrown_from);
    print_json_modules(to, &plan);
    outline_deinit(&plan);
}

static void print_as_json(const printer *to, const error_story *story)
{
    writer *out = to->out;
    const uncaught_facts *uncaught = story->uncaught;
    write_format(out, "{\"version\": %d, \"error\": {", FORMAT_VERSION);
    write_json_error_members(out, story->errors);
    write_char(out, '}');
    if (uncaught) {
        write_format(out, ", \"reason\": \"uncaught error\", \"pid\": %d, \"time\": \"",
                     uncaught->pid);
        write_time(out, uncaught->time);
        write_char(out, '"');
    }
    write_string(out, ", \"threads\": [{");
    if (uncaught) {
        write_format(out, "\"id\": %d", uncaught->thread_id);
        write_json_member(out, "name", uncaught->thread_name);
        write_string(out, ", \"crashed\": true, ");
    }
    print_json_frames(to, story->errors->trace, (detail_source){0});
    write_string(out, "}]");
    print_json_causes(to, story);
    if (uncaught && says_something(uncaught->thrown_from)) {
        write_string(out, ", \"last_thrown_from\": {");
        print_json_frames(to, uncaught->thrown_from, (detail_source){0});
        write_char(out, '}');
    }
    write_string(out, ", ");
    print_story_modules(to, story);
    write_string(out, "}\n");
}

void print_error(const printer *to, const error_story *story)
{
    if (to->format.style == CAIRN_STYLE_JSON && !to->format.format_frame)
        print_as_json(to, story);
    else if (story->uncaught)
        print_text_report(to, story);
    else
        print_as_text(to, story);
}
