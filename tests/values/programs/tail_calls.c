/* Each argument picks one shape of tail calls. */
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static int *volatile nowhere;
volatile int sink;

APART int fault(int number)
{
    return *nowhere + number;
}

APART int second(int number)
{
    sink = number;
    return fault(number + 1); /* @second */
}

APART int first(int number)
{
    sink = -number;
    return second(number * 2); /* @first */
}

APART int left(int number)
{
    sink = 1;
    return second(number + 3);
}

APART int right(int number)
{
    sink = 2;
    return second(number + 4);
}

APART int either(int number)
{
    if (sink)
        return left(number);
    return right(number + 1);
}

APART int before_either(int number)
{
    sink = 3;
    return either(number + 5); /* @before_either */
}

int (*volatile pointer)(int) = fault;

APART int perhaps(int number)
{
    if (sink)
        return second(number);
    return pointer(number + 6);
}

APART int pong(int count);

APART int ping(int count)
{
    if (count > 0)
        return pong(count - 1);
    return fault(0) + 1;
}

APART int pong(int count)
{
    sink = 4;
    return ping(count - 1);
}

APART size_t measure(const char *text)
{
    sink = 5;
    return strlen(text); /* @measure */
}

int main(int count, char **words)
{
    switch (words[count - 1][0]) {
    case 'c':
        return first(10) + 1;
    case 'f':
        return before_either(10) + 2;
    case 'i':
        return perhaps(10) + 3;
    case 'r':
        return ping(10) + 4;
    default:
        return (int)measure((const char *)nowhere) + 5;
    }
}
