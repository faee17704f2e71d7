/* Stops every thread of a process. They stay stopped until they are resumed or the caller ends. No
 * stop is taken with waitpid, so the kernel still delivers any signal that one of them was for. */
#pragma once

#include "base/arena.h"
#include "inspect/thread.h"

/* Seizes the threads that are not traced yet, and adds all to `threads`, with their registers; see
 * read_registers for `memory`. One that does not stop in time is listed with the reason. SIGCHLD
 * must be blocked. Returns 0 or the errno of a refusal. */
int hold_threads(int pid, thread_list *threads, arena *memory);

/* Adds what can wait until the threads run again: their names and inner IDs. */
void name_threads(thread_list *threads);
