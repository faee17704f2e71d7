/* events KIND COUNT WORK: raises COUNT signals or starts COUNT threads, forks or programs, with
 * WORK rounds of arithmetic before each. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void on_signal(int number)
{
    (void)number;
}

static void *in_thread(void *nothing)
{
    return nothing;
}

static void make_event(const char *kind)
{
    pthread_t thread;
    if (strcmp(kind, "signal") == 0) {
        raise(SIGUSR1);
    } else if (strcmp(kind, "thread") == 0) {
        if (pthread_create(&thread, NULL, in_thread, NULL) != 0)
            abort();
        pthread_join(thread, NULL);
    } else if (fork() == 0) {
        if (strcmp(kind, "exec") == 0)
            execl("/bin/true", "true", NULL);
        _exit(EXIT_SUCCESS);
    } else {
        wait(NULL);
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_FAILURE;
    signal(SIGUSR1, on_signal);
    unsigned long value = 1, work = strtoul(argv[3], NULL, 10);
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--) {
        for (unsigned long i = 0; i < work; i++) {
            value = value * 3 + i;
            __asm__ volatile("" : "+r"(value));
        }
        make_event(argv[1]);
    }
}
