/* Where the instructions that call and jump lead. These give 0 unless the instruction says so, and
 * follow it through the PLT. */
#pragma once

#include "unwind/machine.h"

uint64_t call_target_before(module *loaded, uint64_t end);
uint64_t jump_target_before(module *loaded, uint64_t end);
/* Stores where the instruction ends, if the target is known. */
uint64_t jump_target_at(module *loaded, uint64_t start, uint64_t *end);
