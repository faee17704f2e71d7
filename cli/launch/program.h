/* Running the user's program so that it cannot tell that cairn came first. */
#pragma once

/* Blocks every signal, and makes sure that children can be waited for. exec_program undoes it. */
void hold_back_signals(void);

/* exec_program will pass this as argv[0], in place of the program's path. */
void name_program(char *name);

/* For a forked child: becomes the program, which is looked for in PATH. Returns the errno. */
int exec_program(char **words);

/* Ends the command with the cause and remedy for that errno. */
_Noreturn void fail_to_run(const char *name, int error);

/* From waitpid's status: the program's own, or 128 + N for signal N. */
int exit_status_of(int wait_status);
