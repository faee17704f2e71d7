/* Files, in a process that may have no descriptor to spare. None is left open. */
#pragma once

#include "base/bytes.h"
#include "base/pages.h"

/* What follows the last slash. */
const char *base_name(const char *path);

/* Drops each "./" and doubled slash, and from a relative path each "folder/../". An absolute path
 * keeps those: it gets opened, and the folder may be a symbolic link. */
void tidy_path(char *path);

/* Opens `path`, passes the descriptor to `use`, and closes it. Returns 0, or the errno of the open
 * or the one that `use` returns. When the process has no free descriptor, `use` runs in a
 * short-lived child that shares its memory, with 64 KiB of stack: there /proc/self/task is the
 * child's. A file that O_CREAT makes has mode 0600. */
int with_file(const char *path, int flags, int (*use)(int fd, void *context), void *context);

/* Appends a whole file, such as one under /proc, and a zero that `size` does not count. */
int file_read(const char *path, buffer *content);

/* What changes when a file is replaced or written to. */
typedef struct file_version {
    uint64_t device, inode, size, modified_ns;
    uint64_t kind; /* S_IFREG and the like */
} file_version;

/* All zero, with errno set, if there is no such file. */
file_version file_version_of(const char *path);
file_version file_version_of_open(int fd);

static inline bool is_same_file(file_version a, file_version b)
{
    return a.inode && a.device == b.device && a.inode == b.inode;
}

typedef struct mapped_file {
    bytes content;
    file_version version;
} mapped_file;

/* Maps a regular file, read-only. Returns 0 or an errno; never blocks on a pipe or device. */
int mapped_file_init(mapped_file *file, const char *path);
void mapped_file_deinit(mapped_file *file);

/* Whether the file was written to in place, as cp does, so that its mapping shows other bytes or
 * faults. One that was deleted, or replaced by a rename, keeps its content. */
bool mapped_file_was_overwritten(const mapped_file *file, const char *path);
