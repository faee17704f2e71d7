/* What 32-bit and 64-bit x86 have in common: instructions, and the frames of signal handlers. */
#pragma once

#include "unwind/machine.h"

extern const machine i386_machine, x86_64_machine;

/* As the members of `machine`. The mode is that of the space's machine. */
call_kind x86_call_before(space *process, uint64_t address, uint64_t *target);
frame_setup x86_find_frame_setup(space *process, uint64_t floor, uint64_t pc);
bool x86_is_frameless(space *process, uint64_t start, uint64_t pc);
int x86_pushes_in_stub(space *process, uint64_t pc);
bool x86_64_row_from_code(space *process, uint64_t floor, uint64_t pc, bool is_exact, cfi_row *row);

/* Where the kernel's struct sigcontext holds things, in words. */
typedef struct x86_context {
    const uint8_t *places; /* by DWARF number */
    uint8_t trap_number, fault_address;
} x86_context;

enum { X86_PAGE_FAULT = 14 };

/* The rules of a frame that has a sigcontext `offset` bytes above its stack pointer. */
void x86_context_row(const machine *cpu, const x86_context *layout, int32_t offset, cfi_row *row);

/* Whether the sigcontext at `address` is that of a failed instruction fetch. */
bool x86_fetch_failed(space *process, const x86_context *layout, uint64_t address);

/* The same context in this process. */
static inline registers x86_registers_from(const machine *cpu, const x86_context *layout,
                                           const void *sigcontext)
{
    typedef uintptr_t saved_word __attribute__((may_alias));
    const saved_word *saved = sigcontext;
    registers frame; /* a profiler's every sample would pay for clearing the unknown values */
    frame.pc = saved[layout->places[cpu->return_register]];
    frame.known = ((uint64_t)1 << cpu->register_count) - 1;
    frame.fetch_failed =
        saved[layout->trap_number] == X86_PAGE_FAULT && saved[layout->fault_address] == frame.pc;
#pragma GCC unroll 17
    for (unsigned number = 0; number < cpu->register_count; number++)
        frame.values[number] = saved[layout->places[number]];
    return frame;
}

/* `code` is a string literal. */
#define X86_HAS_CODE(process, address, code) x86_has_code(process, address, code, sizeof(code) - 1)
bool x86_has_code(space *process, uint64_t address, const char *code, size_t size);
