/* Two calls in each call: the tree shows how often the same work is done again. */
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
