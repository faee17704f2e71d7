#include "inspect/ptrace/refusal.h"

#include "base/file.h"
#include "inspect/ptrace/procfs.h"
#include "io/message.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static long yama_scope(void)
{
    buffer text = {0};
    bool is_there = file_read("/proc/sys/kernel/yama/ptrace_scope", &text) == 0;
    long scope = is_there ? strtol(text.data, NULL, 10) : 0;
    buffer_deinit(&text);
    return scope;
}

static bool hides_its_memory(int pid)
{
    buffer text = {0};
    bool is_hidden = read_task_file(pid, "maps", &text) == EACCES;
    buffer_deinit(&text);
    return is_hidden;
}

static const char *refusal(int pid, const task_status *status)
{
    enum { ONLY_DESCENDANTS = 1, ONLY_ROOT, NOBODY };
    bool is_root = geteuid() == 0;
    long scope = yama_scope();
    if (status->is_kernel_thread)
        return "it is a kernel thread, which has no user stack";
    if (!is_root && status->user != geteuid())
        return "it runs as another user, or is set-user-ID; run cairn as root";
    if (scope == NOBODY)
        return "ptrace is turned off (kernel.yama.ptrace_scope is 3); lower that and reboot";
    if (!is_root && hides_its_memory(pid))
        return "it is set-user-ID, has changed its IDs or has made itself undumpable, so ptrace "
               "is not permitted; run cairn as root";
    if (!is_root &&
        (scope == ONLY_ROOT || (scope == ONLY_DESCENDANTS && status->parent != getpid())))
        return "Yama does not permit ptrace here; run cairn as root, or sysctl "
               "kernel.yama.ptrace_scope=0";
    return "ptrace is not permitted; a container needs CAP_SYS_PTRACE (docker run "
           "--cap-add=SYS_PTRACE) and a seccomp profile that allows ptrace";
}

void fail_to_trace(int pid, const char *name, int error)
{
    task_status status, tracer;
    if (!read_task_status(pid, &status) || (error == ESRCH && !status.is_kernel_thread))
        fail("cannot trace %s: it has ended", name);
    if (status.tracer && read_task_status(status.tracer, &tracer))
        fail("cannot trace %s: process %d (%s) is tracing it already; detach that first", name,
             tracer.process, tracer.name);
    fail("cannot trace %s: %s", name, refusal(pid, &status));
}
