/* Variables that gcc leaves in scratch registers during calls of functions that it knows. */
#define APART __attribute__((noinline))

static volatile int one = 1;
static volatile double sink;

APART static int element(const int *row, int column)
{
    return row[column];
}

// gcc: scaled factor = 5
APART static int scaled(const int *row, int column, int factor)
{
    sink = factor;
    return element(row, column);
}

APART static int doubled(const int *row, int column)
{
    return 2 * scaled(row, column, column + 4);
}

// gcc: total count = 3
// gcc: total column = 1
// gcc: total scale = 0.5
// gcc: total sum = 24
// gcc: total weighted = 17
// may: total i = 2
APART static long total(int **rows, int count, int column, double scale)
{
    long sum = 0;
    double weighted = 0;
    for (int i = 0; i < count; i++) {
        sum += doubled(rows[i], column);
        weighted += scale * (double)sum;
    }
    sink = weighted;
    return sum * count;
}

int main(void)
{
    int first[] = {4, 5}, second[] = {6, 7}, *rows[] = {first, second, 0};
    return total(rows, one + 2, one, one * 0.5) > 0;
}
