/* A few calls of each kind that a recording tells apart. */
#include <pthread.h>
#include <setjmp.h>
#include <stddef.h>
#include <sys/wait.h>
#include <unistd.h>

static jmp_buf escape;

static int is_odd(int number);

static int is_even(int number)
{
    return number ? is_odd(number - 1) : 1;
}

static int is_odd(int number)
{
    return number ? is_even(number - 1) : 0;
}

static int fibonacci(int number)
{
    return number < 2 ? is_even(3) : fibonacci(number - 1) + fibonacci(number - 2);
}

static void jump(void)
{
    longjmp(escape, 1);
}

static void *work(void *result)
{
    for (int i = 0; i < 4; i++)
        is_odd(1);
    return result;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    if (!setjmp(escape))
        jump();
    if (fork() == 0)
        _exit(is_even(2));
    wait(NULL);
    return fibonacci(4);
}
