/* All that the recorder knows of the processor. */
#pragma once

#include <stdint.h>

/* A clock that runs at a steady rate, and is the same on all processors of the machine. */
static inline uint64_t read_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

/* What the frame with this canonical frame address returns to. */
static inline uintptr_t return_address_of_frame(uintptr_t cfa)
{
    return ((const uintptr_t *)cfa)[-1];
}

/* Calls `function` with its stack pointer below `top`, which is aligned to 16 bytes. */
void call_with_stack(void *argument, void (*function)(void *argument), void *top);

/* The stack pointer that a longjmp to this jmp_buf restores. */
uintptr_t stack_pointer_of_jump(const void *context);
