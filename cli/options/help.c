/* The text of --help. */
#include "options/describe.h"
#include "options/parse.h"

#include <stdlib.h>

enum { WIDTH = 80, OPTION_COLUMN = 28, COMMAND_COLUMN = 12, EXAMPLE_COLUMN = 6 };

bool take_line(const char **text, text_line *line)
{
    if (!*text || !**text)
        return false;
    const char *end = strchrnul(*text, '\n');
    *line = (text_line){*text, (int)(end - *text)};
    *text = *end ? end + 1 : end;
    return true;
}

/* Goes on from `column` with a paragraph, which ends at a newline, in the columns from `indent`. */
static void write_wrapped(writer *out, int column, int indent, const char *text)
{
    for (bool is_first = true; *text && *text != '\n'; is_first = false) {
        int size = (int)strcspn(text, " \n");
        if (!is_first && column + 1 + size > WIDTH) {
            write_char(out, '\n');
            column = 0;
        }
        int gap = is_first || column == 0 ? indent - column : 1;
        write_format(out, "%*s%.*s", gap, "", size, text);
        column += gap + size;
        text += size;
        text += strspn(text, " ");
    }
    write_char(out, '\n');
}

static void write_entry(writer *out, const char *indent, const char *term, int column,
                        const char *meaning)
{
    write_format(out, "%s%s", indent, term);
    int used = (int)(strlen(indent) + strlen(term));
    if (used + 2 > column) {
        write_char(out, '\n');
        used = 0;
    }
    write_wrapped(out, used, column, meaning);
}

char *option_synopsis(const command_option *option)
{
    char letter[] = "-?, ";
    if (option->letters)
        letter[1] = option->letters[0];
    const char *before = option->is_value_optional ? "[=" : option->value ? " " : "";
    return new_string("%s--%s%s%s%s", option->letters ? letter : "", option->name, before,
                      option->value ? option->value : "", option->is_value_optional ? "]" : "");
}

void write_version(writer *out)
{
    write_string(out, "cairn " CAIRN_VERSION "\n");
}

void write_overview(writer *out)
{
    write_string(out, "cairn: " CAIRN_SUMMARY "\n\nUsage: cairn COMMAND [OPTIONS]\n\nCommands:\n");
    for (const command *const *each = commands; *each; each++)
        write_entry(out, "  ", (*each)->name, COMMAND_COLUMN, (*each)->summary);
    write_string(out, "\n'cairn COMMAND --help' gives a command's options and examples.\n");
}

void write_command_help(writer *out, const command *owner)
{
    write_format(out, "cairn %s: %s\n\n", owner->name, owner->summary);
    text_line line;
    for (const char *rest = owner->usage; take_line(&rest, &line);)
        write_format(out, "%s cairn %s %.*s\n", line.text == owner->usage ? "Usage:" : "      ",
                     owner->name, line.size, line.text);
    for (const char *rest = owner->description; take_line(&rest, &line);) {
        write_char(out, '\n');
        write_wrapped(out, 0, 0, line.text);
    }
    write_string(out, "\nOptions:\n");
    const command_option *option;
    for (size_t i = 0; (option = option_at(owner, i)); i++) {
        char *synopsis = option_synopsis(option);
        if (option->help)
            write_entry(out, option->letters ? "  " : "      ", synopsis, OPTION_COLUMN,
                        option->help);
        free(synopsis);
    }
    write_string(out, "\nExamples:\n");
    for (const command_example *example = owner->examples; example->line; example++)
        write_entry(out, "  ", example->line, EXAMPLE_COLUMN, example->does);
}
