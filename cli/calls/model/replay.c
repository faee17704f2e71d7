#include "calls/model/replay.h"

void replay_thread(recording *run, const recorded_thread *thread, call_visitor visitor,
                   void *context)
{
    replay_thread_inline(run, thread, visitor, context);
}
