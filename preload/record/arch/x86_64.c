#include "arch/processor.h"

enum { JMP_BUF_SP = 6 };

/* The old stack pointer is kept on the new stack, as the old one may be full. */
__asm__(".pushsection .text\n"
        ".globl call_with_stack\n"
        ".hidden call_with_stack\n"
        ".type call_with_stack, @function\n"
        "call_with_stack:\n"
        "    .cfi_startproc\n"
        "    .cfi_undefined rip\n"
        "    mov %rsp, -16(%rdx)\n"
        "    lea -16(%rdx), %rsp\n"
        "    call *%rsi\n"
        "    mov (%rsp), %rsp\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size call_with_stack, . - call_with_stack\n"
        ".popsection");

uintptr_t stack_pointer_of_jump(const void *context)
{
    uintptr_t sp = ((const uintptr_t *)context)[JMP_BUF_SP];
#ifdef __GLIBC__
    /* glibc's PTR_DEMANGLE, which the sanitizers rely on too. */
    __asm__("ror $17, %0\n\txor %%fs:0x30, %0" : "+r"(sp) : : "cc");
#endif
    return sp;
}
