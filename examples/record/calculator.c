/* A calculator, by recursive descent, that works out one expression many times. */
#include <ctype.h>
#include <stdio.h>

static const char *next;

static void skip_spaces(void)
{
    while (*next == ' ')
        next++;
}

static int accept(char wanted)
{
    skip_spaces();
    return *next == wanted ? *next++ : 0;
}

static long number(void)
{
    long value = 0;
    for (skip_spaces(); isdigit((unsigned char)*next); next++)
        value = 10 * value + (*next - '0');
    return value;
}

static long factorial(long n)
{
    return n < 2 ? 1 : n * factorial(n - 1);
}

static long sum(void);

static long factor(void)
{
    long value;
    if (accept('(')) {
        value = sum();
        accept(')');
    } else {
        value = number();
    }
    return accept('!') ? factorial(value) : value;
}

static long product(void)
{
    long value = factor();
    while (accept('*'))
        value *= factor();
    return value;
}

static long sum(void)
{
    long value = product();
    while (accept('+'))
        value += product();
    return value;
}

int main(void)
{
    long value = 0;
    for (int i = 0; i < 1000; i++) {
        next = "2 * (3 + 4 * (5 + 7)) + 12!";
        value = sum();
    }
    printf("%ld\n", value);
    return 0;
}
