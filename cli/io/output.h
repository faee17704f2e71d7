/* Where a command's results go: standard output, or a file that appears whole or not at all. A
 * failed write ends the command: quietly at a closed pipe, otherwise with a message. */
#pragma once

#include "base/writer.h"

/* Buffered. main flushes it when the command returns. */
extern writer *const standard_output;

void flush_standard_output(void);

typedef struct output_file {
    writer out; /* flush it before using `out.fd` directly */
    const char *name;
    char *path;      /* with symbolic links followed */
    char *temporary; /* NULL if the output goes straight to a device, pipe or standard output */
    struct output_file *next;
} output_file;

/* Starts a file that will take the place of `name`, through any symbolic link. Until then `name`
 * is untouched, and nothing is left behind if the command fails or is interrupted. NULL and "-"
 * stand for standard output. `name` is borrowed. */
output_file *output_file_open(const char *name);

/* Ends the command if the output `name` would replace the file `input`. Either may be NULL. */
void protect_input(const char *name, const char *input);

/* Whether it would replace content that does not begin with `signature`, as all files of this
 * `kind` do: "a recording". The second function ends the command if so. */
bool holds_other_content(const char *name, const char *signature, const char *kind);
void protect_other_content(const char *name, const char *signature, const char *kind);

/* Puts the file in place, with the mode, owner and extended attributes of the one that it replaces,
 * and releases `file`. */
void output_file_commit(output_file *file);

/* Leaves `name` as it was, and releases `file`. */
void output_file_discard(output_file *file);
