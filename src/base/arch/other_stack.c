/* call_on_stack saves the registers that calls preserve in a frame on the old stack, and keeps
 * that in the frame pointer. So to abandon a call takes only that pointer. */
#include "base/other_stack.h"

#define FUNCTION(name, body)                                                                  \
    __asm__(".pushsection .text." name ", \"ax\"\n.p2align 4\n.globl " name "\n.hidden " name \
            "\n.type " name ", %function\n" name ":\n.cfi_startproc\n" body                   \
            ".cfi_endproc\n.size " name ", . - " name "\n.popsection")

#if defined(__x86_64__)

/* Where there is no shadow stack, rdssp does nothing. */
FUNCTION("call_on_stack", "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"
                          "mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"
                          "push %rbx; .cfi_offset %rbx, -24\n"
                          "push %r12; .cfi_offset %r12, -32\n"
                          "push %r13; .cfi_offset %r13, -40\n"
                          "push %r14; .cfi_offset %r14, -48\n"
                          "push %r15; .cfi_offset %r15, -56\n"
                          "xor %eax, %eax; rdsspq %rax; push %rax\n"
                          "mov %rcx, %rbx; mov %rbp, (%rbx)\n"
                          "test %rdx, %rdx; cmovz %rsp, %rdx; and $-16, %rdx; mov %rdx, %rsp\n"
                          "xchg %rdi, %rsi; call *%rsi\n"
                          "movq $0, (%rbx); mov $1, %eax\n"
                          ".Lreturn: lea -40(%rbp), %rsp\n"
                          "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx\n"
                          "pop %rbp; .cfi_def_cfa %rsp, 8\n"
                          "ret\n");

FUNCTION("abandon_call", "mov (%rdi), %rsi; movq $0, (%rdi); mov $1, %edx\n"
                         "1: xor %eax, %eax; rdsspq %rax; cmp -48(%rsi), %rax; jae 2f\n"
                         "incsspq %rdx; jmp 1b\n"
                         "2: xor %eax, %eax; mov %rsi, %rbp; jmp .Lreturn\n");

#elif defined(__i386__)

/* Linux gives 32-bit programs no shadow stack. */
FUNCTION("call_on_stack", "push %ebp; .cfi_def_cfa_offset 8; .cfi_offset %ebp, -8\n"
                          "mov %esp, %ebp; .cfi_def_cfa_register %ebp\n"
                          "push %ebx; .cfi_offset %ebx, -12\n"
                          "push %esi; .cfi_offset %esi, -16\n"
                          "push %edi; .cfi_offset %edi, -20\n"
                          "mov 20(%ebp), %ebx; mov %ebp, (%ebx)\n"
                          "mov 16(%ebp), %eax; test %eax, %eax; cmovz %esp, %eax\n"
                          "and $-16, %eax; lea -12(%eax), %esp\n"
                          "pushl 12(%ebp); call *8(%ebp)\n"
                          "movl $0, (%ebx); mov $1, %eax\n"
                          ".Lreturn: lea -12(%ebp), %esp\n"
                          "pop %edi; pop %esi; pop %ebx\n"
                          "pop %ebp; .cfi_def_cfa %esp, 4\n"
                          "ret\n");

FUNCTION("abandon_call", "mov 4(%esp), %ecx; mov (%ecx), %ebp; movl $0, (%ecx)\n"
                         "xor %eax, %eax; jmp .Lreturn\n");

#elif defined(__aarch64__)

/* Hint 34 is `bti c`: a linker may reach a distant function by an indirect branch. */
FUNCTION("call_on_stack",
         "hint 34\n"
         "stp x29, x30, [sp, -160]!\n"
         ".cfi_def_cfa_offset 160; .cfi_offset x29, -160; .cfi_offset x30, -152\n"
         "mov x29, sp; .cfi_def_cfa_register x29\n"
         "stp x19, x20, [sp, 16]; .cfi_offset x19, -144; .cfi_offset x20, -136\n"
         "stp x21, x22, [sp, 32]; .cfi_offset x21, -128; .cfi_offset x22, -120\n"
         "stp x23, x24, [sp, 48]; .cfi_offset x23, -112; .cfi_offset x24, -104\n"
         "stp x25, x26, [sp, 64]; .cfi_offset x25, -96; .cfi_offset x26, -88\n"
         "stp x27, x28, [sp, 80]; .cfi_offset x27, -80; .cfi_offset x28, -72\n"
         "stp d8, d9, [sp, 96]; .cfi_offset d8, -64; .cfi_offset d9, -56\n"
         "stp d10, d11, [sp, 112]; .cfi_offset d10, -48; .cfi_offset d11, -40\n"
         "stp d12, d13, [sp, 128]; .cfi_offset d12, -32; .cfi_offset d13, -24\n"
         "stp d14, d15, [sp, 144]; .cfi_offset d14, -16; .cfi_offset d15, -8\n"
         "mov x19, x3; str x29, [x19]\n"
         "cmp x2, 0; csel x2, x2, x29, ne; and sp, x2, -16\n"
         "mov x2, x0; mov x0, x1; blr x2\n"
         "str xzr, [x19]; mov w0, 1\n"
         ".Lreturn: mov sp, x29\n"
         "ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x23, x24, [sp, 48]\n"
         "ldp x25, x26, [sp, 64]; ldp x27, x28, [sp, 80]; ldp d8, d9, [sp, 96]\n"
         "ldp d10, d11, [sp, 112]; ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144]\n"
         "ldp x29, x30, [sp], 160; .cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30\n"
         "ret\n");

FUNCTION("abandon_call", "hint 34; ldr x29, [x0]; str xzr, [x0]; mov w0, 0; b .Lreturn\n");

#else
#error "cairn runs on x86-64, 32-bit x86 and AArch64"
#endif
