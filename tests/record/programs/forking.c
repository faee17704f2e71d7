/* forking seen|unseen: a timer's handler forks, mostly while a hook is half done, and both
 * processes go on from there. Prints how many steps the parent took. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CHILDREN = 60 };

static volatile long children, steps, is_child;

__attribute__((noinline)) static void step(void)
{
    steps++;
}

__attribute__((noinline)) static void in_child(void)
{
    _exit(0);
}

__attribute__((no_instrument_function)) static void unseen_handler(int number)
{
    (void)number;
    if (fork() != 0) {
        children++;
        return;
    }
    is_child = 1;
    usleep(1000);
}

static void seen_handler(int number)
{
    unseen_handler(number);
}

int main(int argc, char **argv)
{
    (void)signal(SIGALRM, argv[argc - 1][0] == 's' ? seen_handler : unseen_handler);
    for (long round = 0; round < CHILDREN; round++) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 100}}, NULL);
        while (children == round && !is_child)
            step();
        if (is_child)
            in_child();
    }
    for (int status; wait(&status) > 0;)
        if (status != 0)
            return 1;
    printf("%ld\n", steps);
    return 0;
}
