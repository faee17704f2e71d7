/* script_host SCRIPT: runs JavaScript in Duktape, and prints its result. Duktape's hashes depend on
 * addresses, and so do its calls: its heap is therefore at the same place in every run. */
#include <duktape.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { HEAP_SIZE = 1 << 30, ALIGNMENT = 16 };

static char *unused;

static void *allocate(void *context, duk_size_t size)
{
    (void)context;
    char *block = unused + ALIGNMENT;
    memcpy(unused, &size, sizeof size);
    unused = block + (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return block;
}

static void *reallocate(void *context, void *block, duk_size_t size)
{
    if (!block)
        return allocate(context, size);
    duk_size_t old;
    memcpy(&old, (char *)block - ALIGNMENT, sizeof old);
    return size <= old ? block : memcpy(allocate(context, size), block, old);
}

static void release(void *context, void *block)
{
    (void)context;
    (void)block;
}

int main(int argc, char **argv)
{
    unused = mmap((void *)0x200000000000, HEAP_SIZE, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
    if (argc != 2 || unused == MAP_FAILED)
        return 2;
    duk_context *heap = duk_create_heap(allocate, reallocate, release, NULL, NULL);
    int status = duk_peval_string(heap, argv[1]);
    puts(duk_safe_to_string(heap, -1));
    duk_destroy_heap(heap);
    return status;
}
