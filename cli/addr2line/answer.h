/* addr2line's answer for one address. */
#pragma once

#include "addr2line/addr2line.h"
#include "base/cache.h"
#include "binary/binary.h"
#include "symbols/demangle.h"

typedef struct answerer {
    const addr2line_settings *settings;
    binary *program;
    cache demangled; /* by the mangled name's address */
} answerer;

/* Writes the address as it was asked for, if the settings want it. */
void write_question(const answerer *self, uint64_t address);

/* These write to standard output. `address` is as elf_section_address counts it. The first returns
 * false, with nothing written, if nothing is known. */
bool write_answer(answerer *self, uint64_t address);
void write_no_answer(const answerer *self);

/* As -C shows it. Lasts as long as the program. */
const char *demangled_name(answerer *self, const char *name);
