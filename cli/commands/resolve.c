/* cairn resolve */
#include "io/message.h"
#include "options/command.h"

#include <stdlib.h>

static const char *executable;

static const command_option options[] = {
    {"exe", "e", "look up addresses in this file, as addr2line does", .value = "FILE",
     .text = &executable},
    {0},
};

static int run(operands given)
{
    if (given.through_link && !executable)
        executable = "a.out";
    fail("resolve cannot read %s yet", executable ? "addresses" : "logs");
}

const command resolve_command = {
    .name = "resolve",
    .summary = "turn addresses into functions and lines",
    .usage = "-e FILE [-afiCps] [ADDRESS...]",
    .description = "With -e, or when called through a link named addr2line, it takes the options "
                   "and gives the output of binutils' addr2line.",
    .options = options,
    .examples =
        (const command_example[]){
            {"cairn resolve -e app -fip 0x11c9", "name one address, with its inlined calls"},
            {0},
        },
    .link_name = "addr2line",
    .run = run,
};
