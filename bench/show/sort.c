/* A run with few calls and many stores through pointers. */
enum { COUNT = 200, ROUNDS = 100 };

static void insertion_sort(unsigned *items, int count)
{
    for (int i = 1; i < count; i++) {
        unsigned item = items[i];
        int place = i;
        while (place > 0 && items[place - 1] > item) {
            items[place] = items[place - 1];
            place--;
        }
        items[place] = item;
    }
}

int main(void)
{
    unsigned items[COUNT], random = 1;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < COUNT; i++)
            items[i] = (random = random * 1664525 + 1013904223) >> 16;
        insertion_sort(items, COUNT);
    }
    return 0;
}
