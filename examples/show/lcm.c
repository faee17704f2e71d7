/* The least common multiple of two numbers: main calls lcm, which calls gcd. */
#include <stdio.h>

int gcd(int a, int b)
{
    while (b != 0) {
        int rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

int lcm(int n, int m)
{
    int divisor = gcd(n, m);
    return n / divisor * m;
}

int main(void)
{
    int n, m;
    if (scanf("%d %d", &n, &m) != 2 || n <= 0 || m <= 0) {
        fprintf(stderr, "Please enter two positive numbers.\n");
        return 1;
    }
    int result = lcm(n, m);
    printf("%d\n", result);
    return 0;
}
