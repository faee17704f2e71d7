/* The input as a file or as sections, and the only files that it may name. */
#include "base/file.h"
#include "io/memory.h"
#include "support/fuzz.h"

#include <cairn/trace.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((constructor)) static void set_debug_path(void)
{
    cairn_set_debug_path(PROGRAMS "symbols");
}

int store_input(bytes content)
{
    static int fd;
    if (!fd)
        fd = dup2(memfd_create("input", 0), (int)strtol(base_name(INPUT_PATH), NULL, 10));
    if (pwrite(fd, content.data, content.size, 0) != (ssize_t)content.size ||
        ftruncate(fd, (off_t)content.size) != 0 || lseek(fd, 0, SEEK_SET) != 0)
        abort();
    return fd;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
__typeof__(mapped_file_init) __wrap_mapped_file_init, __real_mapped_file_init;

/* A mutated path could name anything, and the C library's debug data takes too long to read. */
int __wrap_mapped_file_init(mapped_file *file, const char *path)
{
    *file = (mapped_file){0};
    bool is_program = has_prefix(path, PROGRAMS) && !strstr(path + strlen(PROGRAMS), "..");
    return is_program || same_text(path, INPUT_PATH) ? __real_mapped_file_init(file, path) : ENOENT;
}
// NOLINTEND(bugprone-reserved-identifier)

void split_sections(bytes input, bytes *sections, size_t count)
{
    static const char mark[] = "--section--\n";
    for (size_t i = 0; i < count; i++) {
        const uint8_t *end = input.size ? memmem(input.data, input.size, mark, strlen(mark)) : NULL;
        size_t size = end ? (size_t)(end - input.data) : input.size;
        sections[i] = (bytes){size ? memcpy(allocate(size, 1), input.data, size) : NULL, size};
        input = bytes_from(input, size + strlen(mark));
    }
}

void free_sections(bytes *sections, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free((void *)sections[i].data);
}

static volatile uint64_t sink;

void use_text(const char *text)
{
    sink = text ? strlen(text) : 0;
}

void use_bytes(bytes content)
{
    sink = bytes_hash(content, 0);
}
