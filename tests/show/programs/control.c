/* Ways in and out of functions other than a call and a return. */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static jmp_buf way_out;
static int signals;

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b; // call: compare(0x, 0x) = 1 via qsort
}

static void dive(int depth)
{
    if (depth == 0)
        longjmp(way_out, 1); // call: dive(0) unfinished
    dive(depth - 1);         // call: dive(2) unfinished
}

static void on_signal(int number)
{
    signals++; // call: on_signal(10) via signal SIGUSR1
}

static int name_of(int digit)
{
    switch (digit) {
    case 0: return 'z';
    case 1: return 'o';
    case 2: return 't';
    case 3: return 'h';
    case 4: digit = 'f'; break; // digit = 4
    case 5: return 'v';
    }
    return digit; // call: name_of(4) = 102
}

static void goodbye(void)
{
    puts("bye"); // call: goodbye() via exit
}

static void leave(int depth)
{
    if (depth == 0)
        exit(3); // ends: exit: .* in exit, called by leave .*status 3
    leave(depth - 1);
}

__attribute__((constructor)) static void early(void)
{
    signals = 0; // call: early()
}

int main(void)
{
    int numbers[] = {3, 2, 1}, rounds = 0;
    qsort(numbers, 3, sizeof *numbers, compare);
    if (!setjmp(way_out)) // numbers = {1, 2, 3}
        dive(2);
    signal(SIGUSR1, on_signal); // depth = absent
    raise(SIGUSR1);
    name_of(4);                 // signals = 1
    while (rounds < 4) rounds++; // #3 rounds = 2
    printf("no newline");       // output = ""; rounds = 4
    atexit(goodbye);            // output = "no newline"
    leave(3);                   // call: main() unfinished
}
