/* Duktape, crashing in a native function that a script calls. */
#include <duktape.h>

static duk_ret_t store(duk_context *context)
{
    volatile int *volatile nowhere = NULL;
    *nowhere = duk_get_int(context, 0); // NOLINT(clang-analyzer-core.NullDereference)
    return 0;
}

int main(void)
{
    duk_context *context = duk_create_heap_default();
    duk_push_c_function(context, store, 1);
    duk_put_global_string(context, "store");
    duk_eval_string(context, "[3, 1, 2].map(function (n) { JSON.parse('[1]', store); })");
}
