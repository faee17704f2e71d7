/* glibc scrambles the pointers in a jmp_buf, in a way that the sanitizers rely on too. musl keeps
 * the stack pointer in the same word, as it is. */
#include "arch/processor.h"

#include <setjmp.h>

#if defined(__x86_64__)

uintptr_t stack_pointer_of_jump(const void *context)
{
    uintptr_t sp = ((const uintptr_t *)context)[6];
#ifdef __GLIBC__
    __asm__("ror $17, %0\n\txor %%fs:0x30, %0" : "+r"(sp) : : "cc");
#endif
    return sp;
}

#elif defined(__i386__)

uintptr_t stack_pointer_of_jump(const void *context)
{
    uintptr_t sp = ((const uintptr_t *)context)[4];
#ifdef __GLIBC__
    __asm__("ror $9, %0\n\txor %%gs:0x18, %0" : "+r"(sp) : : "cc");
#endif
    return sp;
}

#elif defined(__aarch64__)

/* The key is private, but shows in a jmp_buf whose stack pointer is known. */
uintptr_t stack_pointer_of_jump(const void *context)
{
    enum { SP_WORD = 13 };
    jmp_buf own;
    uintptr_t own_sp;
    (void)_setjmp(own);
    __asm__ volatile("mov %0, sp" : "=r"(own_sp) : : "memory");
    return ((const uintptr_t *)context)[SP_WORD] ^ ((const uintptr_t *)own)[SP_WORD] ^ own_sp;
}

#endif
