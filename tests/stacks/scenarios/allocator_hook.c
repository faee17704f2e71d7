/* The first capture of a process, and its first resolved trace, come from inside malloc. */
// flags: -fno-builtin
// frames: on_allocation < malloc < *strdup@* < main
// frames: on_allocation < malloc < ... < worker
#include "scenario.h"

#include <pthread.h>

/* Never freed, and so always zero. A block's size lies before it. */
static _Alignas(16) char heap[1 << 20];
static _Atomic size_t heap_used;

static void *take(size_t size)
{
    size_t start = (heap_used += (size + 31) & ~(size_t)15) - ((size + 15) & ~(size_t)15);
    CHECK(start + size <= sizeof heap);
    memcpy(heap + start - sizeof size, &size, sizeof size);
    return heap + start;
}

static _Thread_local volatile bool wanted, inside;

static NOINLINE void on_allocation(void)
{
    CHECK(!inside);
    if (!wanted)
        return;
    void *addresses[64];
    inside = true;
    CHECK(cairn_backtrace(addresses, COUNT(addresses)) > 3);
    cairn_print_stack(STDOUT_FILENO); /* @on_allocation */
    inside = wanted = false;
}

void *malloc(size_t size)
{
    on_allocation(); /* @malloc */
    return take(size);
}

void *calloc(size_t nmemb, size_t size)
{
    CHECK(!inside);
    return take(nmemb * size);
}

void *realloc(void *ptr, size_t size)
{
    CHECK(!inside);
    size_t old_size = ptr ? ((size_t *)ptr)[-1] : 0;
    return memcpy(take(size), ptr ? ptr : heap, old_size < size ? old_size : size);
}

void free(void *ptr)
{
    CHECK(!inside || !ptr);
}

static void *worker(void *text)
{
    wanted = true;
    free(strdup(text)); /* @worker */
    return NULL;
}

int main(void)
{
    wanted = true;
    free(strdup("text")); /* @main */
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, worker, "text") == 0);
    return pthread_join(thread, NULL);
}
