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
    /* A whole trace in one write does not mix with other threads' output. */
    enum { BUFFER_SIZE = 64 * 1024 };
    char last_resort[128];
    char *pages = pages_alloc(BUFFER_SIZE);
    writer out =
        writer_to_fd(fd, pages ? pages : last_resort, pages ? BUFFER_SIZE : sizeof last_resort);
    format_trace(&out, frames, format);
    writer_deinit(&out);
    pages_free(pages, BUFFER_SIZE);
}
