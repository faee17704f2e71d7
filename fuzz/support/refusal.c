/* The command refuses bad input by exiting. Here it jumps back, and tidies up as exit would. */
#include "io/message.h"
#include "support/fuzz.h"

#include <sanitizer/allocator_interface.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static jmp_buf refusal;
static _Thread_local bool is_in_step;
static const volatile void *blocks[1 << 16];
static size_t block_count;

static void note_block(const volatile void *block, size_t size)
{
    (void)size;
    if (is_in_step && block_count < COUNT_OF(blocks))
        blocks[block_count++] = block;
}

static void forget_block(const volatile void *block)
{
    for (size_t i = is_in_step ? block_count : 0; i--;)
        if (blocks[i] == block) {
            blocks[i] = blocks[--block_count];
            return;
        }
}

__attribute__((constructor)) static void watch_heap(void)
{
    __sanitizer_install_malloc_and_free_hooks(note_block, forget_block);
}

// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((format(printf, 1, 2))) _Noreturn void __wrap_fail(const char *format, ...);

void __wrap_fail(const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!is_in_step)
        abort();
    longjmp(refusal, 1);
}
// NOLINTEND(bugprone-reserved-identifier)

bool is_accepted(void (*step)(void *context), void *context)
{
    int next_fd = dup(STDIN_FILENO);
    close(next_fd);
    block_count = 0;
    is_in_step = true;
    if (setjmp(refusal) == 0) {
        step(context);
        is_in_step = false;
        return true;
    }
    is_in_step = false;
    while (block_count)
        free((void *)blocks[--block_count]);
    close(next_fd);
    return false;
}
