#include "inspect/ptrace/tracee.h"

#include "base/file.h"
#include "inspect/arch/arch.h"
#include "inspect/ptrace/procfs.h"
#include "io/message.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

bool is_stop_signal(int signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static stop_kind kind_of(int status)
{
    if (!WIFSTOPPED(status))
        return TRACEE_ENDED;
    switch (status >> 16) {
    case 0:
        return TRACEE_SIGNALLED;
    case PTRACE_EVENT_EXEC:
        return TRACEE_EXECUTED;
    case PTRACE_EVENT_STOP:
        return is_stop_signal(WSTOPSIG(status)) ? TRACEE_JOB_STOPPED : TRACEE_PAUSED;
    default:
        return TRACEE_SPAWNED;
    }
}

bool next_stop(int id, int flags, tracee_stop *stop)
{
    int status;
    id = (int)TEMP_FAILURE_RETRY(waitpid(id, &status, flags | __WALL));
    if (id > 0)
        *stop = (tracee_stop){id, kind_of(status), WSTOPSIG(status), status};
    return id > 0;
}

/* Returns the size of the set, or 0. */
static size_t read_set(int id, uint32_t type, void *set, size_t capacity)
{
    struct iovec place = {set, capacity};
    return ptrace(PTRACE_GETREGSET, id, (uintptr_t)type, &place) == 0 ? place.iov_len : 0;
}

bool end_interrupted_call(int id, int64_t result)
{
    uint8_t set[MAX_REGISTER_SET_SIZE];
    size_t size = read_set(id, NT_PRSTATUS, set, sizeof set);
    const machine *cpu = machine_of_register_set(size);
    return cpu && replace_interruption(cpu, set, result) &&
           ptrace(PTRACE_SETREGSET, id, (uintptr_t)NT_PRSTATUS, &(struct iovec){set, size}) == 0;
}

bool restart_interrupted_call(int id)
{
    enum { ERESTARTNOHAND = 514 }; /* the kernel's own, from include/linux/errno.h */
    return end_interrupted_call(id, -ERESTARTNOHAND);
}

static bool resume(const tracee_stop *stop, enum __ptrace_request after_restart)
{
    if (stop->kind == TRACEE_ENDED)
        return false;
    int signal = stop->kind == TRACEE_SIGNALLED ? stop->signal : 0;
    /* The kernel drops an ignored signal when it is sent, unless the thread is traced. */
    bool restarts = (stop->kind == TRACEE_PAUSED || (signal && !is_stop_signal(signal))) &&
                    restart_interrupted_call(stop->id);
    enum __ptrace_request usual = stop->kind == TRACEE_JOB_STOPPED ? PTRACE_LISTEN : PTRACE_CONT;
    ptrace(restarts ? after_restart : usual, stop->id, NULL, (uintptr_t)signal);
    return restarts;
}

void pass_on(const tracee_stop *stop)
{
    resume(stop, PTRACE_CONT);
}

bool pass_on_to_restart(const tracee_stop *stop)
{
    return resume(stop, PTRACE_SYSCALL);
}

static void read_further_sets(stopped_thread *thread, arena *memory)
{
    uint8_t set[MAX_VECTOR_STATE_SIZE];
    for (const uint32_t *type = further_set_types(thread->machine); *type; type++) {
        size_t size = read_set(thread->id, *type, set, sizeof set);
        if (size)
            decode_further_set(*type, (bytes){copy_in(memory, set, size), size}, thread);
    }
}

bool read_registers(stopped_thread *thread, arena *memory)
{
    uint8_t set[MAX_REGISTER_SET_SIZE];
    size_t size = read_set(thread->id, NT_PRSTATUS, set, sizeof set);
    const machine *cpu = machine_of_register_set(size);
    if (size && !cpu)
        fail("thread %d runs code for a processor that cairn does not know", thread->id);
    if (!cpu || !decode_register_set(cpu, (bytes){set, size}, thread))
        return false;
    if (memory)
        read_further_sets(thread, memory);
    return true;
}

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
