/* What values need to know of x86-64 and 32-bit x86: the System V ABIs' register numbers and layout
 * of thread-local data, and the instructions that call and jump. */
#pragma once

#include "unwind/machine.h"

/* A floating-point or vector register, from a walked_stack's `vector_state`. Empty if unknown. */
bytes vector_register(const machine *cpu, bytes state, uint64_t number, arena *memory);

/* Such a register holds a float, a double or a long double in the same form. */
bool is_x87_register(const machine *cpu, uint64_t number);
bytes x87_as_size(bytes content, uint64_t size, arena *memory);

/* No callee changes such a register and then restores it. */
bool is_scratch_register(const machine *cpu, uint64_t number);

/* Where a module's thread-local variables begin. Known only for the program itself. */
bool thread_local_block(module *loaded, uint64_t thread_pointer, uint64_t *start);

/* These give 0 unless the instruction says where it leads. They follow it through the PLT. */
uint64_t call_target_before(module *loaded, uint64_t end);
uint64_t jump_target_before(module *loaded, uint64_t end);
/* Stores where the instruction ends, if the target is known. */
uint64_t jump_target_at(module *loaded, uint64_t start, uint64_t *end);
