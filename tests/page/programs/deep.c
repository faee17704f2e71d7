/* Recursion as deep as argv[1] says. */
#include <stdlib.h>

static int down(int n)
{
    return n ? down(n - 1) + 1 : 0;
}

int main(int argc, char **argv)
{
    return down(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0) < 0;
}
