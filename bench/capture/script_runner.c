#include "script_runner.h"

#include <duktape.h>
#include <stdio.h>
#include <stdlib.h>

static void (*hook)(void);

static void *reallocate(void *context, void *block, duk_size_t size)
{
    (void)context;
    hook();
    return realloc(block, size);
}

static void *allocate(void *context, duk_size_t size)
{
    (void)context;
    hook();
    return malloc(size);
}

static void release(void *context, void *block)
{
    (void)context;
    free(block);
}

void run_script(const char *script, void (*on_allocation)(void))
{
    hook = on_allocation;
    duk_context *heap = duk_create_heap(allocate, reallocate, release, NULL, NULL);
    if (duk_peval_string(heap, script) != 0) {
        (void)fprintf(stderr, "%s\n", duk_safe_to_string(heap, -1));
        exit(1);
    }
    duk_destroy_heap(heap);
}
