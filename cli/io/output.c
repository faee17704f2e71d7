#include "io/output.h"

#include "base/file.h"
#include "io/memory.h"
#include "io/message.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { BUFFER_SIZE = 64 * 1024, MAX_SIGNATURE_SIZE = 64, MAX_LINKS = 40, KILLED_BY = 128 };

static char standard_storage[BUFFER_SIZE];
static writer standard = {.text = standard_storage, .capacity = BUFFER_SIZE, .fd = STDOUT_FILENO};
writer *const standard_output = &standard;

static void flush_or_end(writer *out, const char *name)
{
    if (writer_flush(out))
        return;
    /* SIGPIPE was ignored, or it would have ended us just as quietly. */
    if (out->error == EPIPE)
        exit(KILLED_BY + SIGPIPE);
    fail("cannot write %s: %s", name, strerror(out->error));
}

void flush_standard_output(void)
{
    flush_or_end(&standard, "standard output");
}

static output_file *volatile unfinished;
static pid_t unfinished_owner; /* a forked child must leave them alone */

static void remove_unfinished(void)
{
    if (getpid() == unfinished_owner)
        for (output_file *file = unfinished; file; file = file->next)
            unlink(file->temporary);
}

static void end_by_signal(int number)
{
    remove_unfinished();
    raise(number);
}

static void remove_unfinished_at_end(void)
{
    if (unfinished_owner)
        return;
    unfinished_owner = getpid();
    atexit(remove_unfinished);
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU, SIGXFSZ};
    struct sigaction old, ours = {.sa_handler = end_by_signal, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (sigaction(endings[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(endings[i], &ours, NULL);
}

static char *path_beside(const char *path, const char *name)
{
    const char *slash = *name == '/' ? NULL : strrchr(path, '/');
    return new_string("%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
}

/* realpath would refuse a link to a file that is yet to be made. */
static char *follow_links(const char *name)
{
    char *path = allocated(strdup(name));
    char target[PATH_MAX];
    ssize_t size;
    for (int links = 0; (size = readlink(path, target, sizeof target - 1)) > 0; links++) {
        if (links == MAX_LINKS)
            fail("cannot write %s: %s", name, strerror(ELOOP));
        target[size] = '\0';
        char *next = path_beside(path, target);
        free(path);
        path = next;
    }
    return path;
}

static int open_temporary(output_file *file, mode_t mode)
{
    /* Not mkstemp: a new file's mode must come from the umask and the folder's default ACL. */
    unsigned long long unique;
    if (getrandom(&unique, sizeof unique, 0) < 0)
        return -1;
    char name[sizeof ".cairn-0123456789abcdef"];
    snprintf(name, sizeof name, ".cairn-%016llx", unique);
    file->path = follow_links(file->name);
    file->temporary = path_beside(file->path, name);
    remove_unfinished_at_end();
    file->next = unfinished;
    unfinished = file;
    return open(file->temporary, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

static int open_output(output_file *file)
{
    file_version old = file_version_of(file->name);
    if (!old.kind)
        return errno == ENOENT ? open_temporary(file, DEFFILEMODE) : -1;
    /* As with /dev/stdout: what the shell opened must not be renamed away from under it. */
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (is_same_file(file_version_of_open(fd), old))
            return fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (old.kind != S_IFREG)
        return open(file->name, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    return open_temporary(file, S_IRUSR | S_IWUSR);
}

static bool is_standard(const char *name)
{
    return !name || strcmp(name, "-") == 0;
}

void protect_input(const char *name, const char *input)
{
    if (!input || is_standard(name))
        return;
    file_version out = file_version_of(name);
    if (out.kind == S_IFREG && is_same_file(file_version_of(input), out))
        fail("%s is an input: name another file with -o", name);
}

bool holds_other_content(const char *name, const char *signature, const char *kind)
{
    struct stat old;
    if (is_standard(name) || stat(name, &old) != 0 || !S_ISREG(old.st_mode) || old.st_size == 0)
        return false;
    char start[MAX_SIGNATURE_SIZE + 1] = "";
    int fd = open(name, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, start, MAX_SIGNATURE_SIZE) < 0)
        fail("cannot tell whether %s is %s: %s", name, kind, strerror(errno));
    close(fd);
    return !has_prefix(start, signature);
}

void protect_other_content(const char *name, const char *signature, const char *kind)
{
    if (holds_other_content(name, signature, kind))
        fail("%s is not %s, so it is left alone: remove it, or name another file with -o", name,
             kind);
}

output_file *output_file_open(const char *name)
{
    output_file *file = allocate(1, sizeof *file + BUFFER_SIZE);
    file->name = is_standard(name) ? "standard output" : name;
    int fd = is_standard(name) ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open_output(file);
    if (fd < 0)
        fail("cannot write %s: %s", file->name, strerror(errno));
    file->out = writer_to_fd(fd, (char *)(file + 1), BUFFER_SIZE);
    return file;
}

static void copy_attributes(const output_file *file)
{
    static char names[XATTR_LIST_MAX], value[XATTR_SIZE_MAX];
    fremovexattr(file->out.fd, "system.posix_acl_access"); /* inherited from the folder */
    ssize_t total = listxattr(file->path, names, sizeof names);
    if (total < 0 && errno != ENOTSUP)
        fail("cannot read the extended attributes of %s: %s", file->name, strerror(errno));
    for (ssize_t at = 0; at < total; at += (ssize_t)strlen(names + at) + 1) {
        ssize_t size = getxattr(file->path, names + at, value, sizeof value);
        if (size < 0 || fsetxattr(file->out.fd, names + at, value, (size_t)size, 0) != 0)
            fail("cannot keep the attribute %s of %s: %s", names + at, file->name, strerror(errno));
    }
}

/* In this order, as writing and chown clear capabilities and the set-user-ID bit. */
static void take_after_old_file(const output_file *file)
{
    struct stat old;
    if (stat(file->path, &old) != 0)
        return;
    if (fchown(file->out.fd, old.st_uid, old.st_gid) != 0)
        fail("cannot keep the owner of %s: %s", file->name, strerror(errno));
    copy_attributes(file);
    /* The old content goes only once the new is on disk. */
    if (fchmod(file->out.fd, old.st_mode & ALLPERMS) != 0 || fsync(file->out.fd) != 0)
        fail("cannot write %s: %s", file->name, strerror(errno));
}

static void release(output_file *file)
{
    for (output_file *volatile *link = &unfinished; *link; link = &(*link)->next) {
        if (*link == file) {
            *link = file->next;
            break;
        }
    }
    free(file->temporary);
    free(file->path);
    free(file);
}

void output_file_commit(output_file *file)
{
    flush_or_end(&file->out, file->name);
    if (file->temporary)
        take_after_old_file(file);
    if (close(file->out.fd) != 0 || (file->temporary && rename(file->temporary, file->path) != 0))
        fail("cannot write %s: %s", file->name, strerror(errno));
    release(file);
}

void output_file_discard(output_file *file)
{
    close(file->out.fd);
    if (file->temporary)
        unlink(file->temporary);
    release(file);
}
