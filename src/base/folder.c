#include "base/folder.h"

#include "base/cursor.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { READ_SIZE = 32 * 1024, MAX_LISTING_SIZE = 64 << 20 };
enum { BEFORE_SIZE = 16, BEFORE_NAME = 19 }; /* in a struct linux_dirent64 */

static int read_entries(int fd, void *context)
{
    buffer *listing = context;
    while (listing->size < MAX_LISTING_SIZE) {
        if (!buffer_reserve(listing, READ_SIZE))
            return ENOMEM;
        long size = syscall(SYS_getdents64, fd, (char *)listing->data + listing->size, READ_SIZE);
        if (size <= 0)
            return size ? errno : 0;
        listing->size += (size_t)size;
    }
    return E2BIG;
}

int folder_each(const char *path, void (*visit)(const char *name, void *context), void *context)
{
    buffer listing = {0};
    int error = with_file(path, O_RDONLY | O_DIRECTORY, read_entries, &listing);
    for (cursor in = cursor_at((bytes){listing.data, listing.size}, 0); cursor_left(&in);) {
        cursor field = in;
        cursor_skip(&field, BEFORE_SIZE);
        const char *name = bytes_string_at(cursor_bytes(&in, cursor_u16(&field)), BEFORE_NAME);
        if (name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            visit(name, context);
    }
    buffer_deinit(&listing);
    return error;
}
