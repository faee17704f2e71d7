/* Loops, recursion of both kinds, and one function that takes its time. */
#include <unistd.h>

static void read_item(void)
{
}

static void write_item(void)
{
}

static void copy(int count)
{
    while (count--) {
        read_item();
        write_item();
    }
}

static int is_odd(int n);

static int is_even(int n)
{
    return n == 0 || is_odd(n - 1);
}

static int is_odd(int n)
{
    return n != 0 && is_even(n - 1);
}

static void count_down(int n)
{
    if (n)
        count_down(n - 1);
    else
        usleep(50000);
}

static void back(int goes_on);

/* These call each other, but never in a circle. */
static void forth(int goes_on)
{
    if (goes_on)
        back(0);
}

static void back(int goes_on)
{
    if (goes_on)
        forth(0);
}

static void large(void) /* @large */
{
    volatile char room[5000];
    room[0] = 0;
    read_item();
}

int main(void)
{
    copy(4);
    copy(4);
    copy(1);
    count_down(2);
    forth(1);
    back(1);
    large();
    return is_even(3);
}
