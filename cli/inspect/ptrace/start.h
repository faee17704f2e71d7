/* Starts a program under ptrace. */
#pragma once

/* Returns the ID of a child that is stopped before the program's first instruction, and traced
 * with these PTRACE_O_... options besides that for exec. Ends the command if it cannot. */
int start_traced(char **words, int options);

/* Kills a child that start_traced gave, and waits for its end. */
void discard_tracee(int pid);
