#include "arch/processor.h"

/* The old stack pointer is kept on the new stack, as the old one may be full. */
__asm__(".pushsection .text\n"
        ".globl call_on_stack\n"
        ".hidden call_on_stack\n"
        ".type call_on_stack, @function\n"
        "call_on_stack:\n"
        "    .cfi_startproc\n"
        "    .cfi_undefined rip\n"
        "    mov %rsp, -16(%rdx)\n"
        "    lea -16(%rdx), %rsp\n"
        "    call *%rsi\n"
        "    mov (%rsp), %rsp\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size call_on_stack, . - call_on_stack\n"
        ".popsection");
