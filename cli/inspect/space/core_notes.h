/* The notes of a core file: its threads, its signal and the files that were mapped. */
#pragma once

#include "inspect/space/core.h"

/* Adds a region for each mapped file. Returns the address of the vDSO, or 0. */
uint64_t read_core_notes(core_file *core, bytes notes);
