#include "format/send.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PATIENCE_MS = 2000 };

static _Thread_local bool has_reported;

/* The C library's write and poll are cancellation points. */
static int write_patiently(int fd, const char *text, size_t size)
{
    /* One write to a file is never split. Anything else has room for PIPE_BUF once it is ready. */
    struct stat status;
    size_t most = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? size : PIPE_BUF;
    while (size) {
        struct pollfd wanted = {.fd = fd, .events = POLLOUT};
        long patience[2] = {PATIENCE_MS / 1000, 0};
        if (syscall(SYS_ppoll, &wanted, 1, patience, NULL, 0) == 0)
            return ETIMEDOUT;
        long sent = syscall(SYS_write, fd, text, size < most ? size : most);
        if (sent > 0) {
            text += sent;
            size -= (size_t)sent;
        } else if (sent == 0 || (errno != EINTR && errno != EAGAIN)) {
            return sent ? errno : EIO;
        }
    }
    return 0;
}

int send_report(int fd, const char *text, size_t size)
{
    uint64_t raised = 1U << (SIGPIPE - 1) | 1U << (SIGXFSZ - 1), before = 0, pending = 0;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &raised, &before, sizeof raised);
    syscall(SYS_rt_sigpending, &pending, sizeof pending);
    int error = write_patiently(fd, text, size);
    uint64_t ours = raised & ~pending;
    long no_wait[2] = {0};
    if (error == EPIPE || error == EFBIG)
        syscall(SYS_rt_sigtimedwait, &ours, NULL, no_wait, sizeof ours);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
    return error;
}

void abort_after_report(void)
{
    has_reported = true;
    abort();
}

bool abort_was_reported(void)
{
    bool answer = has_reported;
    has_reported = false;
    return answer;
}
