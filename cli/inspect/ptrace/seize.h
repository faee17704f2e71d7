/* Takes the threads of a running process under ptrace, one by one. */
#pragma once

#include "inspect/thread.h"

/* SIGALRM and its timer are in use between these two. */
void begin_seizing(int pid);
void end_seizing(void);

/* Asks the thread to stop. `seized` are those of its process that were asked before. Returns 0,
 * ESRCH if it has ended, or the errno of a refusal. */
int seize_and_interrupt(int id, const thread_list *seized);
