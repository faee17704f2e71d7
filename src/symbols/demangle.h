/* C++ and Rust names, as their source spells them. */
#pragma once

#include "base/writer.h"

/* Whether a name looks like one that a C++ or Rust compiler made. */
bool is_mangled(const char *name);

/* False if cairn was built without the demanglers. */
bool can_demangle(void);

typedef enum demangling {
    DEMANGLE_NAME_ONLY,  /* ns::Widget::draw */
    DEMANGLE_SIGNATURE,  /* ns::Widget::draw(int) const */
    DEMANGLE_ANY_LENGTH, /* the same, also for names that need megabytes of stack */
} demangling;

/* Appends to a writer in memory. False, with nothing written, if the name is not mangled, is
 * damaged or is absurdly long. Signal-safe: it runs on a stack of its own. */
bool write_demangled(writer *out, const char *name, demangling how);

/* Saves two system calls a name, for a program that never demangles on a signal stack and whose
 * handlers do not mind which stack they interrupt. */
void demangle_without_blocking_signals(void);
