#include "binary/paths.h"

#include "base/once.h"
#include "base/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

int folder_length(const char *path)
{
    return (int)(base_name(path) - path);
}

static int read_descriptor_path(int fd, void *path)
{
    char storage[32];
    writer link = writer_to_memory(storage, sizeof storage);
    write_format(&link, "/proc/self/fd/%d", fd);
    return readlink(writer_text(&link), path, PATH_MAX - 1) > 0 ? 0 : errno;
}

const char *real_path(binary *program, const char *path)
{
    char *real = arena_alloc(&program->memory, PATH_MAX);
    return real && with_file(path, O_PATH, read_descriptor_path, real) == 0 ? real : path;
}

const char *own_real_path(binary *program)
{
    return ONCE(&program->real_path, real_path(program, program->own->path));
}
