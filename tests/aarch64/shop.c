/* Crashes in a callback of the C library, while a second thread waits for a mutex that it holds. */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define APART __attribute__((noipa))

typedef struct item {
    const char *name;
    int price;
} item;

static pthread_mutex_t till = PTHREAD_MUTEX_INITIALIZER;
static int *volatile nowhere = (int *)8;

APART static void *clerk(void *unused)
{
    pthread_mutex_lock(&till); /* @wait */
    return unused;
}

static inline __attribute__((always_inline)) int price_of(const item *ware)
{
    return ware->price + *nowhere; /* @fault */
}

APART static int compare(const void *a, const void *b)
{
    return price_of(a) - ((const item *)b)->price; /* @compare */
}

APART static int sort_items(item *items, int count, long double tax)
{
    qsort(items, (size_t)count, sizeof *items, compare); /* @sort */
    return count + (int)tax;
}

APART static int pass_on(item *items)
{
    return sort_items(items, 2, 0.25L); /* @jump */
}

int main(void)
{
    item items[] = {{"tea", 3}, {"jam", -5}};
    pthread_t other;
    pthread_mutex_lock(&till);
    pthread_create(&other, NULL, clerk, NULL);
    while (*(volatile int *)&till != 2) /* locked, with a waiter */
        usleep(1000);
    usleep(50000);
    return pass_on(items) + 1; /* @main */
}
