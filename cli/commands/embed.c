/* cairn embed */
#include "embed/embed.h"
#include "files/debug_path.h"
#include "io/message.h"
#include "options/command.h"

#include <stdlib.h>

static embed_settings settings;

static const command_option options[] = {
    {"strip", "s", "then remove the debug data and symbols, after saving them as FILE.debug",
     .given = &settings.strips},
    {"from", NULL, "take the debug data from this file", .value = "DEBUGFILE",
     .text = &settings.from},
    DEBUG_PATH_OPTION,
    {0},
};

static int run(operands given)
{
    if (given.count != 1)
        fail_usage("embed takes one program or shared library");
    embed_table(given.words[0], &settings);
    return EXIT_SUCCESS;
}

const command embed_command = {
    .name = "embed",
    .summary = "store names and lines in a binary, so that they survive strip",
    .usage = "[--strip] [--from DEBUGFILE] FILE",
    .description = "Adds a compact table of functions, files, lines and inlined calls to a program "
                   "or shared library. Once stripped, it still prints full traces.\n"
                   "FILE is replaced in one step, and is untouched if anything fails. The table "
                   "survives strip, dh_strip and eu-strip; llvm-strip needs "
                   "--keep-section=.note.cairn.",
    .options = options,
    .examples =
        (const command_example[]){
            {"cairn embed --strip app", "make app ready to ship, and keep app.debug"},
            {"cairn embed --from app.debug app", "add the table to an already stripped program"},
            {0},
        },
    .run = run,
};
