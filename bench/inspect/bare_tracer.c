/* bare_tracer PROGRAM ARGUMENT...: the least that a tracer can do while it sees the signals of
 * every thread and child. It resumes each stop at once. */
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int status, program = argc > 1 ? fork() : -1;
    if (program == 0) {
        raise(SIGSTOP);
        execv(argv[1], argv + 1);
        _exit(EXIT_FAILURE);
    }
    uintptr_t options = PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
    if (program < 0 || waitpid(program, &status, WUNTRACED) < 0 ||
        ptrace(PTRACE_SEIZE, program, NULL, options) != 0 || kill(program, SIGCONT) != 0)
        return EXIT_FAILURE;
    for (int id; (id = waitpid(-1, &status, __WALL)) > 0;) {
        bool is_signal = status >> 16 == 0;
        if (WIFSTOPPED(status))
            ptrace(PTRACE_CONT, id, NULL, (uintptr_t)(is_signal ? WSTOPSIG(status) : 0));
        else if (id == program)
            return status ? EXIT_FAILURE : EXIT_SUCCESS;
    }
    return EXIT_FAILURE;
}
