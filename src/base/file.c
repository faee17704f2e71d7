#include "base/file.h"

#include "base/shortage.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILD_STACK_SIZE = 64 * 1024, READ_SIZE = 16 * 1024 };

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void tidy_path(char *path)
{
    bool is_absolute = path[0] == '/';
    char *first = path + is_absolute, *end = first;
    char *floor = first; /* no ".." takes back what is before it */
    const char *part = first;
    for (const char *slash; (slash = strchr(part, '/')); part = slash + 1) {
        size_t size = (size_t)(slash + 1 - part);
        bool goes_up = strncmp(part, "../", 3) == 0;
        if (goes_up && end > floor && !is_absolute) {
            char *previous = memrchr(first, '/', (size_t)(end - 1 - first));
            end = previous ? previous + 1 : first;
        } else if (size > 1 && strncmp(part, "./", 2) != 0) {
            end = (char *)memmove(end, part, size) + size;
            floor = goes_up ? end : floor;
        }
    }
    memmove(end, part, strlen(part) + 1);
}

typedef struct file_job {
    const char *path;
    int flags;
    int (*use)(int fd, void *context);
    void *context;
    int error;
} file_job;

/* The C library's open, read and close are cancellation points; taking a trace must not be one. */
static void run_job(file_job *job)
{
    int flags = job->flags | O_CLOEXEC | O_NOCTTY | O_LARGEFILE;
    int fd = (int)syscall(SYS_openat, AT_FDCWD, job->path, flags, S_IRUSR | S_IWUSR);
    if (fd < 0) {
        job->error = errno;
        return;
    }
    job->error = job->use(fd, job->context);
    syscall(SYS_close, fd);
}

static int run_job_in_child(void *job)
{
    syscall(SYS_close, STDIN_FILENO);
    run_job(job);
    return 0;
}

/* The child has a copy of the descriptor table, so it can close one without touching the
 * program's. It runs none of the program's handlers, and its end raises no SIGCHLD. */
static void borrow_descriptor(file_job *job)
{
    char *stack = pages_alloc(CHILD_STACK_SIZE);
    if (!stack)
        return;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t child = clone(run_job_in_child, stack + CHILD_STACK_SIZE, CLONE_VM | CLONE_VFORK, job);
    if (child > 0)
        syscall(SYS_wait4, child, NULL, __WCLONE, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pages_free(stack, CHILD_STACK_SIZE);
}

int with_file(const char *path, int flags, int (*use)(int fd, void *context), void *context)
{
    file_job job = {path, flags, use, context, 0};
    run_job(&job);
    if (job.error == EMFILE)
        borrow_descriptor(&job);
    note_failure(job.error);
    return job.error;
}

static int read_all(int fd, void *context)
{
    buffer *content = context;
    while (buffer_reserve(content, READ_SIZE)) {
        char *end = (char *)content->data + content->size;
        *end = '\0';
        long size = syscall(SYS_read, fd, end, READ_SIZE);
        if (size == 0)
            return 0;
        if (size > 0)
            content->size += (size_t)size;
        else if (errno != EINTR)
            return errno;
    }
    return ENOMEM;
}

int file_read(const char *path, buffer *content)
{
    return with_file(path, O_RDONLY, read_all, content);
}

static file_version version_of(const struct stat *status)
{
    uint64_t modified_ns =
        (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
    return (file_version){status->st_dev, status->st_ino, (uint64_t)status->st_size, modified_ns,
                          status->st_mode & S_IFMT};
}

file_version file_version_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? version_of(&status) : (file_version){0};
}

file_version file_version_of_open(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? version_of(&status) : (file_version){0};
}

static int refusal_of(const struct stat *status)
{
    return S_ISREG(status->st_mode) ? 0 : S_ISDIR(status->st_mode) ? EISDIR : ENODEV;
}

static int map_all(int fd, void *context)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return errno;
    if (refusal_of(&status))
        return refusal_of(&status);
    size_t size = (size_t)status.st_size;
    void *data = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : NULL;
    if (data == MAP_FAILED)
        return errno;
    *(mapped_file *)context = (mapped_file){{data, size}, version_of(&status)};
    return 0;
}

int mapped_file_init(mapped_file *file, const char *path)
{
    *file = (mapped_file){0};
    /* A log or core can name any path, and opening a device may act on it. */
    struct stat status;
    if (stat(path, &status) == 0 && refusal_of(&status))
        return refusal_of(&status);
    return with_file(path, O_RDONLY | O_NONBLOCK, map_all, file);
}

void mapped_file_deinit(mapped_file *file)
{
    pages_free((void *)file->content.data, file->content.size);
    *file = (mapped_file){0};
}

bool mapped_file_was_overwritten(const mapped_file *file, const char *path)
{
    file_version then = file->version, now = file_version_of(path);
    return is_same_file(now, then) &&
           (now.size != then.size || now.modified_ns != then.modified_ns);
}
