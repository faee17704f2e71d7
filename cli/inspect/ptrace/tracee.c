#include "inspect/ptrace/tracee.h"

#include "inspect/arch/arch.h"
#include "io/memory.h"
#include "io/message.h"

#include <errno.h>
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
