/* glibc ends a thread by unwinding it, which runs try blocks' and deferred calls' cleanups, and its
 * pthread_cleanup_push is a cleanup too. musl only keeps a list of handlers, so there each link
 * joins that list, and a throw runs the handlers that it passes. */
#pragma once

#include <cairn/error.h>

#ifdef __GLIBC__

#define exit_list_add(link) ((void)0)
#define exit_list_remove(link) ((void)0)
#define exit_list_run_down_to(link, sp) ((void)0)

#else

void exit_list_add(cairn_link_ *link);
void exit_list_remove(const cairn_link_ *link);

/* Runs the program's handlers that are newer than the link and lie below `sp`. */
void exit_list_run_down_to(const cairn_link_ *link, uintptr_t sp);

#endif
