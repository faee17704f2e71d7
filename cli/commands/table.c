/* The list of commands. */
#include "options/command.h"

extern const command run_command;
extern const command stack_command;
extern const command resolve_command;
extern const command embed_command;
extern const command help_command;

// clang-format off
const command *const commands[] = {
    &run_command,
    &stack_command,
    &resolve_command,
    &embed_command,
    &help_command,
    NULL,
};
// clang-format on
