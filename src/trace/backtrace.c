/* The public functions that are safe in a signal handler. */
#include "format/format.h"
#include "trace/trace.h"

#include <errno.h>

int(cairn_backtrace)(void **addresses, int capacity)
{
    if (capacity <= 0)
        return 0;
    capture stack = {.addresses = addresses, .capacity = (size_t)capacity};
    capture_from_call(&stack, &CALL_SITE());
    return (int)stack.count;
}

int cairn_backtrace_context(const void *ucontext, void **addresses, int capacity)
{
    if (capacity <= 0 || !ucontext)
        return 0;
    capture stack = {.addresses = addresses, .capacity = (size_t)capacity};
    capture_from_context(&stack, ucontext);
    return (int)stack.count;
}

static void print_from(const stack_origin *origin, int fd)
{
    int saved_errno = errno;
    arena memory = {NULL, NULL};
    print_trace_to(fd, frames_from_origin(origin, &memory), NULL);
    arena_deinit(&memory);
    errno = saved_errno;
}

void(cairn_print_stack)(int fd)
{
    print_from(&(stack_origin){.site = CALL_SITE()}, fd);
}

void cairn_print_context(int fd, const void *ucontext)
{
    if (ucontext)
        print_from(&(stack_origin){.ucontext = ucontext}, fd);
}

void print_trace_to(int fd, frame_list frames, const cairn_format *format)
{
    char storage[128]; /* we may be on a small signal stack */
    writer out = writer_gathering_for_fd(fd, storage, sizeof storage);
    format_trace(&out, frames, format);
    writer_deinit(&out);
}
