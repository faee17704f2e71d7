/* Each call waits for the next, and has an n of its own. */
#include <stdio.h>

long factorial(int n)
{
    if (n <= 1)
        return 1;
    long smaller = factorial(n - 1);
    return n * smaller;
}

int main(void)
{
    long result = factorial(5);
    printf("5! = %ld\n", result);
    return 0;
}
