# Functions whose way to the return could mislead, with right tables. Each is tried at its `here`.
.text

# The only return comes after the stack pointer is lost, and no branch leads anywhere new.
returns_by_register:
    .cfi_startproc
    sub $24, %rsp; .cfi_def_cfa_offset 32
here_in_loop:
    dec %edi
    jnz here_in_loop
    lea 24(%rsp), %rsi
    mov %rsi, %rsp; .cfi_def_cfa_offset 8
    ret
    .cfi_endproc

# As gcc does under a variable-length array, it passes a saved register and never pops that.
pushes_argument:
    .cfi_startproc
    push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16
    mov %rsp, %rbp; .cfi_def_cfa_register %rbp
    push %rbx; .cfi_offset %rbx, -24
    call *%rsi
here_after_call:
    push %rbx
    call *%rax
    lea -8(%rbp), %rsp
    pop %rbx
    pop %rbp; .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc

restores_by_register:
    .cfi_startproc
    push %rbx; .cfi_def_cfa_offset 16; .cfi_offset %rbx, -16
    call *%rsi
here_after_last_call:
    mov %rsp, %rsi
    mov (%rsi), %rbx
    add $8, %rsp; .cfi_def_cfa_offset 8
    ret
    .cfi_endproc

.section .note.GNU-stack, "", @progbits
