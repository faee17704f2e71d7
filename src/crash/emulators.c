#include "crash/emulators.h"

#include "base/file.h"
#include "base/libc.h"
#include "base/startup.h"
#include "base/writer.h"
#include "crash/private_signal.h"

static bool is_under_qemu;

bool runs_under_valgrind(void)
{
    const char *preloaded = setting("LD_PRELOAD");
    return preloaded && strstr(preloaded, "/vgpreload_");
}

/* Which of the first 32 signals the kernel blocks for a thread; 0 if /proc does not tell. */
static uint32_t blocked_by_kernel(int thread)
{
    static const char key[] = "SigBlk:\t";
    char storage[64];
    writer path = writer_to_memory(storage, sizeof storage);
    write_format(&path, "/proc/%d/task/%d/status", getpid(), thread);
    buffer status = {0};
    const char *line =
        file_read(writer_text(&path), &status) == 0 ? strstr(status.data, key) : NULL;
    uint32_t blocked = 0;
    for (const char *digit = line ? line + strlen(key) : ""; *digit >= '0'; digit++)
        blocked = blocked << 4 | (uint32_t)(*digit < 'a' ? *digit - '0' : *digit - 'a' + 10);
    buffer_deinit(&status);
    return blocked;
}

/* qemu gives itself away by never letting the kernel block SIGSEGV. */
void note_qemu(void)
{
    uint64_t before = set_signal_mask(~(SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(PRIVATE_SIGNAL)));
    uint32_t blocked = blocked_by_kernel(gettid());
    is_under_qemu = blocked && !(blocked & SIGNAL_BIT(SIGSEGV));
    set_signal_mask(before);
}

/* It blocks all signals but the faults that qemu_thread_create leaves open. */
bool is_thread_of_qemu(int thread)
{
    const uint64_t telling = SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGHUP);
    if ((blocked_by_kernel(thread) & telling) != (SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGHUP)))
        return false;
    note_qemu();
    return is_under_qemu;
}

/* An emulator takes a queued fault for one of its own, and crashes. */
void raise_again(const siginfo_t *info)
{
    if (is_under_qemu || runs_under_valgrind() || queue_signal(gettid(), info) != 0)
        tgkill(getpid(), gettid(), info->si_signo);
}
