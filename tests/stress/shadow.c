#include "shadow.h"

#include <stdio.h>
#include <string.h>

static bool is_in_file(const cairn_frame *frame, const char *name)
{
    return frame->function && frame->file && strcmp(basename(frame->file), name) == 0;
}

static bool is_own(const cairn_frame *frame)
{
    return is_in_file(frame, "workload.c") || is_in_file(frame, "plugin.c");
}

const cairn_frame *innermost_own_frame(const cairn_frame *frames, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_own(&frames[i]))
            return &frames[i];
    return NULL;
}

static bool is_of_library(const shadow *stack, const char *name)
{
    return stack->library && strncmp(name, stack->library, strlen(stack->library)) == 0;
}

/* A function has no entry of its own until it makes a call. */
static bool is_callee(const shadow *stack, const cairn_frame *frame)
{
    if (is_in_file(frame, "plugin.c"))
        return is_of_library(stack, frame->function);
    const char *callee = stack->depth ? stack->calls[stack->depth - 1].callee : "work";
    return strcmp(frame->function, callee) == 0;
}

const char *shadow_objection(const shadow *stack, const cairn_frame *frames, size_t count)
{
    size_t interrupted = 0;
    while (interrupted < count && frames[interrupted].inlined)
        interrupted++;
    int depth = 0;
    for (size_t i = count; i-- > 0;) {
        const cairn_frame *frame = &frames[i];
        if (frame->module && strstr(frame->module, ".plugin") &&
            !is_of_library(stack, basename(frame->module)))
            return "a frame is in another library than the one that is open";
        if (!is_own(frame))
            continue;
        const shadow_call *call = &stack->calls[depth++];
        if (depth > stack->depth)
            return i <= interrupted && is_callee(stack, frame) ? NULL : "a frame is invented";
        if (strcmp(frame->function, call->caller) != 0)
            return "a frame has the wrong name";
        /* An optimiser moves single instructions from line to line. */
        if (i > interrupted && frame->line != call->line)
            return "a frame has the wrong line";
    }
    return depth < stack->depth ? "frames are missing" : NULL;
}

bool shadow_is_in(const shadow *stack, const char *function)
{
    for (int i = 0; i < stack->depth; i++)
        if (strcmp(stack->calls[i].callee, function) == 0)
            return true;
    return false;
}

bool ends_in_start_up_code(const shadow *stack, const cairn_frame *frames, size_t count)
{
    if (!count || !(shadow_is_in(stack, "dlopen") || shadow_is_in(stack, "dlclose")))
        return false;
    const cairn_frame *last = &frames[count - 1];
    return !last->line && last->module && is_of_library(stack, basename(last->module));
}

void shadow_print(const shadow *stack)
{
    fprintf(stderr, "the thread's own record, with library %s:\n", stack->library ?: "none");
    for (int i = stack->depth; i-- > 0;)
        fprintf(stderr, "  %s at line %d calls %s\n", stack->calls[i].caller, stack->calls[i].line,
                stack->calls[i].callee);
}
