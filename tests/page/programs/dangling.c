/* Pointers of each kind, and some that outlive their targets. */
#include <stdlib.h>

struct point {
    char name;
    double x;
};

static int *kept;

static void keep(struct point *origin)
{
    int local = (int)origin->x;
    kept = &local; // NOLINT
} // NOLINT

int main(void)
{
    struct point origin = {'o', 1.5};
    int squares[100];
    int *block = malloc(3 * sizeof *block);
    squares[2] = 4;
    block[0] = squares[2];
    keep(&origin);
    free(block);
    return 0; /* @end */
}
