/* Faults, and prints the faulting stack from its handler. An argument sets the debug path. */
#include <cairn.h>

#include <signal.h>
#include <unistd.h>

static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    cairn_print_context(STDOUT_FILENO, context);
    _exit(0);
}

__attribute__((noinline)) static void trap(void)
{
    __builtin_trap(); /* @trap */
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cairn_set_debug_path(argv[1]);
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGILL, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
    trap(); /* @main */
    return 1;
}
