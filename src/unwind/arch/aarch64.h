/* AArch64: its registers (DWARF for the Arm 64-bit Architecture, section 4.1), and what its
 * instructions say about a frame. */
#pragma once

#include "unwind/machine.h"

extern const machine aarch64_machine;

/* From 0 to AARCH64_PC they are in the order of the kernel's user_pt_regs and sigcontext. */
enum { AARCH64_X19 = 19, AARCH64_FP = 29, AARCH64_LR, AARCH64_SP, AARCH64_PC };

/* x19 to x29, and d8 to d15. */
#define AARCH64_PRESERVED (UINT64_C(0x7ff) << AARCH64_X19 | UINT64_C(0xff) << FIRST_FLOAT_COLUMN)

/* False if there is no instruction to read at `address`. */
static inline bool aarch64_read(space *process, uint64_t address, uint32_t *instruction)
{
    return address % sizeof *instruction == 0 &&
           process->read(process, address, instruction, sizeof *instruction);
}

/* As the members of `machine`. */
frame_setup aarch64_find_frame_setup(space *process, uint64_t floor, uint64_t pc);
bool aarch64_is_frameless(space *process, uint64_t start, uint64_t pc);
void aarch64_correct_row(space *process, uint64_t start, uint64_t pc, bool is_exact, cfi_row *row);
