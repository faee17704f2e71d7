/* What the fuzz targets share. Linking with it moves cairn's pages and files to the heap, where the
 * sanitizer knows their ends, and hides all files but the input and the seeds' programs. */
#pragma once

#include "base/bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

/* Makes `content` that of the file at INPUT_PATH. Returns its descriptor, at its start. */
int store_input(bytes content);
#define INPUT_PATH "/proc/self/fd/200"

/* Runs a step that may refuse its input with `fail`; that is a find anywhere else. False if it did,
 * and what it had allocated and opened is then released. */
bool is_accepted(void (*step)(void *context), void *context);

/* Sections end with a line of "--section--", so each can grow without moving the others. Fills
 * `sections` with copies of their exact sizes. */
void split_sections(bytes input, bytes *sections, size_t count);
void free_sections(bytes *sections, size_t count);

/* Mutates one part of an ELF file and leaves the others in place. */
size_t mutate_elf(uint8_t *data, size_t size, size_t capacity, unsigned seed);

/* These read all of it, so that the sanitizer checks it. The text may be NULL. */
void use_text(const char *text);
void use_bytes(bytes content);
