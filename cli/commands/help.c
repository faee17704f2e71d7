/* cairn help */
#include "io/message.h"
#include "io/output.h"
#include "options/describe.h"
#include "options/parse.h"

#include <stdlib.h>

static int format;

static const command_option options[] = {
    {"format", NULL, "write the help, the manual page, or a shell's completions",
     .value = "text|man|bash|zsh", .choice = &format},
    {0},
};

static int run(operands given)
{
    static void (*const writers[])(writer *) = {write_overview, write_manual, write_bash_completion,
                                                write_zsh_completion};
    if (given.count > 1)
        fail_usage("help takes one command, but '%s' is a second", given.words[1]);
    if (given.count && format)
        fail_usage("that --format covers every command: leave out '%s'", given.words[0]);
    if (given.count)
        write_command_help(standard_output, command_named(given.words[0]));
    else
        writers[format](standard_output);
    return EXIT_SUCCESS;
}

const command help_command = {
    .name = "help",
    .summary = "describe the commands, to you or to your shell",
    .usage = "[COMMAND]\n--format man|bash|zsh",
    .description = "Lists the commands, or gives one command's options. The manual page and the "
                   "completions are installed with cairn; --format writes them without that.",
    .options = options,
    .examples =
        (const command_example[]){
            {"cairn help --format man | man -l -", "read the manual page"},
            {"source <(cairn help --format bash)", "turn on completion in this shell"},
            {0},
        },
    .run = run,
};
