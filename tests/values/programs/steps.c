/* Stopped at each instruction from `outer` on. Variables of one name have one value. */
#define APART __attribute__((noinline))

static volatile long sink;
static volatile int seed = 1001;

APART void leaf(const volatile long *at)
{
    sink = *at;
}

/* Some of these arguments are pushed. */
APART void many(const volatile long *at, int a, int b, int c, int d, int e, int f, int g)
{
    sink = *at + a + b + c + d + e + f + g;
}

APART static void inner(int number, char letter, double real)
{
    volatile long slot = number;
    leaf(&slot);
    sink = number + letter + (long)real;
}

APART static void outer(int number, char letter, double real)
{
    volatile long slot = number;
    many(&slot, 1, 2, 3, 4, 5, 6, 7);
    inner(number, letter, real);
    sink = 0;
}

int main(void)
{
    outer(seed, (char)(seed - 904), seed / 2.0);
    return 0;
}
