/* Fibonacci numbers, the slow way; with any argument, memoised. */
#include <stdio.h>

static long known[64];
static int memoises;

static long fib(int n)
{
    if (known[n])
        return known[n];
    long value = n < 2 ? n : fib(n - 1) + fib(n - 2);
    if (memoises)
        known[n] = value;
    return value;
}

int main(int argc, char **argv)
{
    (void)argv;
    memoises = argc > 1;
    printf("%ld\n", fib(25));
    return 0;
}
