/* What a crash must do differently under qemu-user and valgrind. Signal-safe. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Makes a signal pending for this thread again, as nearly as it first came as is safe. */
void raise_again(const siginfo_t *info);
/* Finds out whether qemu runs us, which raise_again must know. Reads /proc. */
void note_qemu(void);
/* Whether a thread is the emulator's own, and so no part of the program. Reads /proc. */
bool is_thread_of_qemu(int thread);
bool runs_under_valgrind(void);
