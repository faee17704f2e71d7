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

/* Fresh pages cost as much as printing a trace, so one caller at a time gets the last one's. */
static arena spare_memory;
static atomic_bool is_spare_taken;

static arena *take_memory(arena *own)
{
    return atomic_exchange(&is_spare_taken, true) ? own : &spare_memory;
}

static void print_and_release(arena *memory, int fd, frame_list frames, const cairn_format *format)
{
    enum { USUAL_TEXT_SIZE = 16 * 1024 };
    char last_resort[128]; /* we may be on a small signal stack */
    char *storage = arena_alloc(memory, USUAL_TEXT_SIZE);
    writer out = writer_gathering_for_fd(fd, storage ?: last_resort,
                                         storage ? USUAL_TEXT_SIZE : sizeof last_resort);
    format_trace(&out, frames, format);
    writer_deinit(&out);
    if (memory == &spare_memory) {
        arena_clear(memory);
        is_spare_taken = false;
    } else {
        arena_deinit(memory);
    }
}

static void print_from(const stack_origin *origin, int fd)
{
    int saved_errno = errno;
    arena own = {NULL, NULL}, *memory = take_memory(&own);
    print_and_release(memory, fd, frames_from_origin(origin, memory), NULL);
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
    arena own = {NULL, NULL};
    print_and_release(take_memory(&own), fd, frames, format);
}
