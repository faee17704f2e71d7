/* The towers of Hanoi: move all but one disk aside, move that one, and put the rest on top. */
#include <stdio.h>

int moves = 0;

void hanoi(int disks, char from, char to, char via)
{
    if (disks == 0)
        return;
    hanoi(disks - 1, from, via, to);
    moves++;
    printf("disk %d: %c -> %c\n", disks, from, to);
    hanoi(disks - 1, via, to, from);
}

int main(void)
{
    hanoi(3, 'A', 'C', 'B');
    printf("%d moves\n", moves);
    return 0;
}
