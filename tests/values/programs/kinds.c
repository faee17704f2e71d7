/* Crashes with a variable of each kind in sight, all of them set and still to be used. */
#include <complex.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <wchar.h>

#define KEEP(variable) ({ __asm__ volatile("" : : "r"(&(variable)) : "memory"); })

enum level { BELOW = -2, LEVEL = 0, ABOVE = 7 };
enum access { READ = 1, WRITE = 2, RUN = 4 };
enum __attribute__((packed)) small { TINY = -128, HIGH = 127 };

struct point {
    int x, y;
};

struct fields {
    unsigned low : 3;
    int negative : 5;
    bool flag : 1;
    enum level level : 4;
    unsigned : 2;
    long long wide : 41;
};

struct __attribute__((packed)) tight {
    char first;
    unsigned odd : 7;
    long long across : 57;
    short last;
};

union word {
    uint32_t whole;
    float real;
    uint16_t halves[2];
};

typedef struct shape {
    struct point corners[2];
    const char *name;
    union {
        int side;
        unsigned radius;
    };
    int (*measure)(int, int);
    struct shape *next;
} shape;

static int *volatile nowhere;
static __thread int per_thread = 1;

static int add(int a, int b)
{
    return a + b;
}

__attribute__((noinline)) static void scalars(char letter, long double precise, double real)
{
    signed char negative = -100;
    unsigned char high = 200;
    char quote = '\'', newline = '\n';
    short least = SHRT_MIN;
    long long smallest = LLONG_MIN;
    unsigned long long largest = ULLONG_MAX;
    bool yes = true, no = false;
    float tenth = 0.1F, endless = -INFINITY;
    double tiny = 5e-324, minus_zero = -0.0, no_number = NAN;
    double complex turn = 1.5 + 2.0 * I;
    long double complex long_turn = 0.1L + 3.0L * I;
    __float128 quad = (__float128)1 / 3;
    enum level below = BELOW, nameless = (enum level)(-5);
    enum access one = WRITE, both = READ | RUN, stray = (enum access)(WRITE | 64), none = 0;
    enum small packed = TINY;
    static int calls = 40;
    static __thread long mine __attribute__((aligned(64))) = 5;
    calls += 2;
    mine += per_thread++;
    KEEP(letter), KEEP(precise), KEEP(real), KEEP(negative), KEEP(high), KEEP(quote), KEEP(newline);
    KEEP(least), KEEP(smallest), KEEP(largest), KEEP(yes), KEEP(no), KEEP(tenth), KEEP(endless);
    KEEP(tiny), KEEP(minus_zero), KEEP(no_number), KEEP(turn), KEEP(long_turn), KEEP(quad);
    KEEP(below), KEEP(nameless), KEEP(one), KEEP(both), KEEP(stray), KEEP(none), KEEP(packed);
    KEEP(calls), KEEP(mine);
    *nowhere = 1;
    free(nowhere); /* so that callers keep nothing in the registers that calls may clobber */
    KEEP(letter);
}

/* Optimisers lose the lengths. */
__attribute__((noinline, optimize("O0"), optnone)) static void variable_lengths(int rows,
                                                                                int columns)
{
    int line[columns], grid[rows][columns], (*row)[columns] = &grid[1];
    for (int i = 0; i < rows * columns; i++)
        line[i % columns] = grid[i / columns][i % columns] = i;
    KEEP(line), KEEP(grid), KEEP(row);
    scalars('x', 1.0L / 3, -2.5e100);
    KEEP(line), KEEP(grid), KEEP(row), KEEP(rows), KEEP(columns);
}

__attribute__((noinline)) static void aggregates(struct point small, shape large, union word word)
{
    static volatile int rows = 2, columns = 3;
    struct fields fields = {5, -9, true, BELOW, -1000000000000};
    struct tight tight = {'t', 99, -12345678901234567, -2};
    int matrix[2][3] = {{1, 2, 3}, {4, 5, 6}}, runs[40] = {1, 2, [30] = 3};
    char text[32] = "a \"quote\"\t\\";
    unsigned char data[4] = {1, 0, 255, 2};
    const wchar_t *wide = L"wide";
    const char *const words[] = {"one", "zwölf", 0};
    int (*function)(int, int) = add, (*table[2])(int, int) = {add};
    int(*to_row)[3] = &matrix[1];
    const shape *pointer = &large;
    void *opaque = &fields;
    KEEP(small), KEEP(large), KEEP(word), KEEP(fields), KEEP(tight), KEEP(matrix), KEEP(runs);
    KEEP(text), KEEP(data), KEEP(wide), KEEP(words), KEEP(function), KEEP(table), KEEP(to_row);
    KEEP(pointer), KEEP(opaque);
    variable_lengths(rows, columns);
    KEEP(small);
}

int main(void)
{
    aggregates((struct point){-1, 2}, (shape){{{1, 2}, {3, 4}}, "square", {.side = 9}, add, 0},
               (union word){.real = 1.5F});
    return 0;
}
