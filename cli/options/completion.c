/* Completions for bash and zsh. */
#include "options/describe.h"
#include "options/parse.h"

typedef enum value_kind { ANY_TEXT, CHOICE, FOLDER, FILE_NAME } value_kind;

static value_kind kind_of(const command_option *option)
{
    if (option_has_choices(option))
        return CHOICE;
    if (strcmp(option->value, "DIR") == 0)
        return FOLDER;
    const char *file = strstr(option->value, "FILE");
    return file && strcmp(file, "FILE") == 0 ? FILE_NAME : ANY_TEXT;
}

static void write_choices(writer *out, const command_option *option)
{
    for (const char *c = option->value; *c; c++)
        write_char(out, (char)(*c == '|' ? ' ' : *c));
}

static const char bash_opening[] =
    "# bash completion for cairn\n"
    "_cairn() {\n"
    "    local word=$2 before=$3 options= i\n"
    "    # bash splits --name=value into three words.\n"
    "    [[ ${COMP_WORDS[COMP_CWORD]} == = ]] && word= before=${COMP_WORDS[COMP_CWORD - 1]}\n"
    "    [[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}\n"
    "    COMPREPLY=()\n"
    "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
    "        [[ ${COMP_WORDS[i]} == -- ]] && return\n"
    "    done\n"
    "    if ((COMP_CWORD == 1)); then\n"
    "        _cairn_words '--help --version";

static const char bash_closing[] = "    esac\n"
                                   "    [[ $word != -* ]] || _cairn_words \"$options\"\n"
                                   "}\n"
                                   "_cairn_words() {\n"
                                   "    compopt +o default\n"
                                   "    mapfile -t COMPREPLY < <(compgen -W \"$1\" -- \"$word\")\n"
                                   "}\n"
                                   "complete -o default -F _cairn cairn\n";

static void write_bash_value(writer *out, const command_option *option)
{
    write_format(out, "        --%s", option->name);
    for (const char *letter = option->letters; letter && *letter; letter++)
        write_format(out, " | -%c", *letter);
    write_string(out, ") ");
    value_kind kind = kind_of(option);
    if (kind == FOLDER) {
        write_string(out, "compopt +o default -o dirnames; ");
    } else if (kind != FILE_NAME) {
        write_string(out, "_cairn_words '");
        if (kind == CHOICE)
            write_choices(out, option);
        write_string(out, "'; ");
    }
    write_string(out, "return ;;\n");
}

static void write_bash_command(writer *out, const command *owner)
{
    const command_option *option;
    write_format(out, "    %s)\n        case $before in\n", owner->name);
    for (size_t i = 0; (option = option_at(owner, i)); i++)
        if (option->value && !option->is_value_optional)
            write_bash_value(out, option);
    write_string(out, "        esac\n        options='");
    for (size_t i = 0; (option = option_at(owner, i)); i++)
        if (option->help)
            write_format(out, " --%s", option->name);
    write_string(out, "' ;;\n");
}

void write_bash_completion(writer *out)
{
    write_string(out, bash_opening);
    for (const command *const *each = commands; *each; each++)
        write_format(out, " %s", (*each)->name);
    write_string(out, "'\n        return\n    fi\n    case ${COMP_WORDS[1]} in\n");
    for (const command *const *each = commands; *each; each++)
        write_bash_command(out, *each);
    write_string(out, bash_closing);
}

/* Inside single quotes, within a specification of _arguments or _describe. */
static void write_zsh_text(writer *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("[]:\\", *text))
            write_char(out, '\\');
        if (*text == '\'')
            write_string(out, "'\\'");
        write_char(out, *text);
    }
}

static void write_zsh_option(writer *out, const command_option *option, char letter)
{
    bool has_value = option->value && !(letter && option->is_value_optional);
    write_format(out, "            '%s", option->texts ? "*" : "");
    if (letter)
        write_format(out, "-%c%s[", letter, has_value ? "+" : "");
    else
        write_format(out, "--%s%s%s[", option->name, has_value ? "=" : "",
                     option->is_value_optional ? "-" : "");
    write_zsh_text(out, option->help);
    write_char(out, ']');
    if (has_value) {
        static const char *const actions[] = {
            [ANY_TEXT] = " ", [CHOICE] = "(", [FOLDER] = "_files -/", [FILE_NAME] = "_files"};
        write_format(out, "%s:%s:%s", option->is_value_optional ? ":" : "", option->name,
                     actions[kind_of(option)]);
        if (kind_of(option) == CHOICE) {
            write_choices(out, option);
            write_char(out, ')');
        }
    }
    write_string(out, "' \\\n");
}

static void write_zsh_command(writer *out, const command *owner)
{
    write_format(out, "    %s)\n        _arguments -s -S \\\n", owner->name);
    const command_option *option;
    for (size_t i = 0; (option = option_at(owner, i)); i++) {
        if (option->help && option->letters)
            write_zsh_option(out, option, option->letters[0]);
        if (option->help)
            write_zsh_option(out, option, 0);
    }
    write_format(out, "            '%s' ;;\n",
                 owner->runs_program ? "(-)*::program:_normal" : "*:file:_files");
}

void write_zsh_completion(writer *out)
{
    write_string(out, "#compdef cairn\nif ((CURRENT == 2)); then\n    local -a names=(\n");
    for (const command *const *each = commands; *each; each++) {
        write_format(out, "        '%s:", (*each)->name);
        write_zsh_text(out, (*each)->summary);
        write_string(out, "'\n");
    }
    write_string(out, "    )\n    _describe command names\nelse\n"
                      "    shift words\n    ((CURRENT--))\n    case $words[1] in\n");
    for (const command *const *each = commands; *each; each++)
        write_zsh_command(out, *each);
    write_string(out, "    esac\nfi\n");
}
