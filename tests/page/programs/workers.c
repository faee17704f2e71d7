/* Two threads and main each compute Fibonacci numbers, up to the one that argv[1] names. */
#include <pthread.h>
#include <stdlib.h>

static int add(int a, int b)
{
    return a + b;
}

static int fib(int n)
{
    return n < 2 ? n : add(fib(n - 1), fib(n - 2));
}

static void *work(void *last)
{
    for (int n = 0; n <= *(int *)last; n++)
        fib(n);
    return NULL;
}

int main(int argc, char **argv)
{
    int last = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, &last);
    work(&last);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
