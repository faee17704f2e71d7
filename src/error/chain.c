#include "error/chain.h"

#include "format/escape.h"
#include "format/send.h"

#include <stdlib.h>
#include <unistd.h>

_Thread_local thread_chain chain;

void abort_for_misuse(const cairn_block_ *block, const char *explanation)
{
    char storage[512];
    writer message = writer_to_memory(storage, sizeof storage);
    write_string(&message, "cairn: ");
    if (block) {
        write_escaped(&message, block->site->file);
        write_format(&message, ":%d: ", block->site->line);
    }
    write_format(&message, "%s\n", explanation);
    send_report(STDERR_FILENO, message.text, message.size);
    abort();
}

void abort_for_broken_chain(void)
{
    abort_for_misuse(NULL, "a try block or CAIRN_DEFER was left without its knowledge: by longjmp, "
                           "a computed goto or a switch of stacks, or by a C++ exception or a "
                           "thread's exit in code built without -fexceptions");
}
