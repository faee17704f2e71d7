/* Which hooks a program can load: those for its processor and its C library. Signal-safe, and uses
 * no memory that a parent would miss after vfork. */
#pragma once

#include <stdbool.h>

#define HOOKS_LIBRARY "libcairn-record.so.1"

typedef struct platform {
    const char *name;      /* of its folder under lib/, as Debian has it; NULL if cairn has none */
    const char *toolchain; /* the file in cmake/toolchains that builds for it, or NULL */
} platform;

typedef struct program_kind {
    bool is_dynamic; /* if it is static or cannot be read, nothing else is filled in */
    platform platform;
    const char *guest; /* for qemu-user, the word that names the program that all this is about */
} program_kind;

/* A script counts as its interpreter. `words` is the argument list, or NULL. */
program_kind kind_of_program(const char *path, char *const *words);

/* Whether it calls the hooks, and links none. */
bool needs_preloaded_hooks(const char *path);

/* The file that execvp would run: `name`, or a path in `found`, which has PATH_MAX bytes. */
const char *find_in_path(const char *name, char *found);
