/* Runs a recursive script in Duktape, which calls a native function that faults. */
#include <duktape.h>

static duk_ret_t poke(duk_context *context)
{
    *(volatile char *)duk_get_pointer(context, 0) = 1;
    return 0;
}

int main(void)
{
    duk_context *context = duk_create_heap_default();
    duk_push_c_function(context, poke, 1);
    duk_put_global_string(context, "poke");
    duk_eval_string(context, "(function dig(n) { n ? [n - 1].forEach(dig) : poke(); })(20)");
}
