/* The tree shows how often calls repeat. */
#include <stdio.h>

int fib(int n)
{
    if (n < 2)
        return n;
    return fib(n - 1) + fib(n - 2);
}

int main(void)
{
    int result = fib(5);
    printf("fib(5) = %d\n", result);
    return 0;
}
