/* Every call points into the one array in main's frame. */
#include <stdio.h>

enum { COUNT = 6 };

void merge(int *items, int middle, int count)
{
    int merged[COUNT];
    int left = 0, right = middle;
    for (int i = 0; i < count; i++) {
        if (right == count || (left < middle && items[left] <= items[right]))
            merged[i] = items[left++];
        else
            merged[i] = items[right++];
    }
    for (int i = 0; i < count; i++)
        items[i] = merged[i];
}

void merge_sort(int *items, int count)
{
    if (count < 2)
        return;
    int middle = count / 2;
    merge_sort(items, middle);
    merge_sort(items + middle, count - middle);
    merge(items, middle, count);
}

int main(void)
{
    int numbers[COUNT] = {38, 27, 43, 3, 9, 10};
    merge_sort(numbers, COUNT);
    for (int i = 0; i < COUNT; i++)
        printf("%d%c", numbers[i], i + 1 < COUNT ? ' ' : '\n');
    return 0;
}
