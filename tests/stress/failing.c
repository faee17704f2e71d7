#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS
#include "failing.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void __libc_free(void *block);

atomic_long live_blocks, live_mappings;

static failure_plan plan;
static atomic_long calls, failures;
static bool leaves_mark;
static long (*real_syscall)(long number, ...);
static FILE *(*real_fopen)(const char *path, const char *mode);

long plan_failures(failure_plan next)
{
    plan = next;
    calls = 0;
    return atomic_exchange(&failures, 0);
}

__attribute__((constructor(101))) static void start(void)
{
    real_syscall = dlsym(RTLD_NEXT, "syscall");
    real_fopen = dlsym(RTLD_NEXT, "fopen");
    const char *when = getenv("FAIL_AT"), *kind = getenv("FAIL_KIND");
    if (!when || !kind)
        return;
    leaves_mark = true;
    plan_failures((failure_plan){strcmp(kind, "files") == 0 ? FILES : MEMORY,
                                 strtol(when, NULL, 10), strchr(when, '+') != NULL, 0});
}

static void leave_mark(const void *caller)
{
    Dl_info place;
    int fd = (int)real_syscall(SYS_openat, AT_FDCWD, "failed", O_WRONLY | O_TRUNC);
    const char *name = dladdr(caller, &place) ? place.dli_fname : "unknown";
    if (write(fd, name, strlen(name)) < 0)
        abort();
    close(fd);
}

/* cairn gets around EMFILE by itself, which tests/crash covers. */
static inline __attribute__((always_inline)) bool fails(resource kind, size_t size)
{
    if (!plan.first || kind != plan.kind || (long)size < plan.larger_than)
        return false;
    long number = ++calls;
    if (number < plan.first || (number > plan.first && !plan.lasts))
        return false;
    failures++;
    if (leaves_mark)
        leave_mark(__builtin_return_address(0));
    errno = kind == MEMORY ? ENOMEM : ENFILE;
    return true;
}

static void *counted(void *block)
{
    live_blocks += block != NULL;
    return block;
}

void *malloc(size_t size)
{
    return fails(MEMORY, size) ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    return fails(MEMORY, count * size) ? NULL : counted(__libc_calloc(count, size));
}

void *realloc(void *old, size_t size)
{
    if (!old)
        return malloc(size);
    return fails(MEMORY, size) ? NULL : __libc_realloc(old, size);
}

void free(void *block)
{
    live_blocks -= block != NULL;
    __libc_free(block);
}

void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
    if (fails(MEMORY, size))
        return MAP_FAILED;
    void *pages = (void *)real_syscall(SYS_mmap, address, size, protection, flags, fd, offset);
    live_mappings += pages != MAP_FAILED;
    return pages;
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    return mmap64(address, size, protection, flags, fd, offset);
}

void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
    return fails(MEMORY, size) ? MAP_FAILED
                               : (void *)real_syscall(SYS_mremap, old, old_size, size, flags);
}

int munmap(void *address, size_t size)
{
    live_mappings--;
    return (int)real_syscall(SYS_munmap, address, size);
}

long syscall(long number, ...)
{
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    if (number == SYS_openat && fails(FILES, 0))
        return -1;
    return real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

int open64(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

FILE *fopen64(const char *path, const char *mode)
{
    return fails(FILES, 0) ? NULL : real_fopen(path, mode);
}

__typeof__(open) open __attribute__((alias("open64")));
__typeof__(fopen) fopen __attribute__((alias("fopen64")));
