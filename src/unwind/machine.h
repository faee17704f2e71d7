/* A processor, as the unwinder sees it. Each has one file in arch/. */
#pragma once

#include "space/space.h"

enum { MAX_REGISTERS = 33 };

/* One frame's registers, by their DWARF numbers. */
typedef struct registers {
    uint64_t pc;
    uint64_t values[MAX_REGISTERS];
    uint64_t known;    /* a bit for each value */
    bool fetch_failed; /* no instruction could be fetched at pc: a jump or call went astray */
} registers;

typedef struct machine {
    uint8_t word_size;
    uint8_t register_count;
    uint8_t sp, fp;     /* DWARF numbers */
    uint64_t preserved; /* the registers that a call keeps, a bit for each */
    const char *const *register_names;
} machine;

extern const machine native_machine;

/* `ucontext` is a ucontext_t of this process. */
registers registers_from_context(const void *ucontext);
