/* Runs the other programs that cairn has work for: a compiler, dot, a browser. They are looked for
 * in PATH. */
#pragma once

/* In place of a descriptor: /dev/null. */
enum { NO_STREAM = -1 };

/* Waits for its end, and stores waitpid's status. It shares our standard error. Returns 0, or the
 * errno if it could not be run. */
int run_tool(char *const *words, int input, int output, int *status);

/* In a session of its own, so that it outlives the terminal and holds no pipe of ours open. */
void start_detached_tool(char *const *words);
