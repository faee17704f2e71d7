#include "format/report_file.h"

#include "base/file.h"
#include "base/libc.h"
#include "format/escape.h"
#include "format/send.h"

#include <cairn/crash.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The descriptor is kept far from those that the program expects to get. */
enum { HELD_FD_FROM = 500 };
enum { OPEN_FLAGS = O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK };

static struct {
    atomic_bool is_chosen;
    char path[PATH_MAX]; /* empty for none */
    int fd;              /* 0 for none. The program may close it, and reuse its number */
    file_version file, root;
} target;

static bool is_held(void)
{
    return target.fd && is_same_file(file_version_of_open(target.fd), target.file) &&
           fcntl(target.fd, F_GETFL) & O_APPEND;
}

static bool has_same_root(void)
{
    return is_same_file(file_version_of("/"), target.root);
}

static int hold(void)
{
    int fd = (int)syscall(SYS_openat, AT_FDCWD, target.path,
                          OPEN_FLAGS | O_CLOEXEC | O_NOCTTY | O_LARGEFILE, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return errno;
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    int from = limit.rlim_cur > HELD_FD_FROM ? HELD_FD_FROM : (int)limit.rlim_cur - 1;
    int moved = from > STDERR_FILENO ? fcntl(fd, F_DUPFD_CLOEXEC, from) : -1;
    target.file = file_version_of_open(fd);
    target.fd = moved < 0 ? 0 : moved;
    syscall(SYS_close, fd);
    return 0;
}

/* A relative path is relative to today's working folder. */
static int choose(const char *path)
{
    size_t size = path ? strlen(path) : 0, used = 0;
    if (size && path[0] != '/') {
        long length = syscall(SYS_getcwd, target.path, sizeof target.path);
        if (length > 0 && target.path[0] == '/') {
            used = (size_t)length;
            target.path[used - 1] = '/';
        }
    }
    bool fits = size < sizeof target.path - used;
    if (size && fits) {
        memcpy(target.path + used, path, size + 1);
        target.root = file_version_of("/");
    } else {
        target.path[0] = '\0';
    }
    target.is_chosen = true;
    return fits ? 0 : ENAMETOOLONG;
}

static bool has_target(void)
{
    if (!target.is_chosen)
        choose(secure_getenv("CAIRN_REPORT_FILE"));
    return target.path[0];
}

int cairn_set_report_file(const char *path)
{
    int saved_errno = errno;
    if (is_held())
        syscall(SYS_close, target.fd);
    target.fd = 0;
    int error = choose(path);
    if (target.path[0])
        error = hold();
    errno = saved_errno;
    return error;
}

void report_file_hold(void)
{
    if (has_target() && !is_held() && has_same_root())
        hold();
}

bool report_file_is_stderr(void)
{
    return has_target() &&
           is_same_file(file_version_of_open(STDERR_FILENO), file_version_of(target.path));
}

typedef struct delivery {
    const char *text;
    size_t size;
    bool was_opened;
} delivery;

static int deliver(int fd, void *context)
{
    delivery *job = context;
    job->was_opened = true;
    return send_report(fd, job->text, job->size);
}

static void explain_failure(int error)
{
    char storage[256];
    writer message = writer_to_memory(storage, sizeof storage);
    write_string(&message, "cairn: cannot append the report to ");
    write_escaped(&message, target.path);
    const char *cause = strerrordesc_np(error);
    write_format(&message, ": %s\n", cause ? cause : "unknown error");
    send_report(STDERR_FILENO, message.text, message.size);
    writer_deinit(&message);
}

/* The path comes first, since the file may have been rotated. Under a new root it means another. */
void report_file_append(const char *text, size_t size)
{
    if (!has_target())
        return;
    delivery job = {text, size, false};
    int error = 0;
    if (has_same_root() || !is_held())
        error = with_file(target.path, OPEN_FLAGS, deliver, &job);
    if (!job.was_opened && is_held())
        error = deliver(target.fd, &job);
    if (error)
        explain_failure(error);
}
