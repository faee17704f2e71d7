#include "base/shortage.h"

#include <errno.h>
#include <stdatomic.h>

_Thread_local unsigned shortage_count;
static _Atomic(shortage_handler *) chosen_handler;

void set_shortage_handler(shortage_handler *handler)
{
    chosen_handler = handler;
}

/* mmap says EAGAIN when a process that locks its memory may lock no more. */
void note_failure(int error)
{
    if (error != ENOMEM && error != EAGAIN && error != EMFILE && error != ENFILE)
        return;
    shortage_count++;
    shortage_handler *handler = chosen_handler;
    if (handler)
        handler(error);
}
