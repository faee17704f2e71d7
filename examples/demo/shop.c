/* Runs a script in Duktape, a JavaScript engine, and gives it one native function with a bug.
 * Nothing here mentions cairn: the crash report comes from linking cairn-crash. */
#include <duktape.h>

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *name;
    int cents, sold;
} product;

static product catalogue[] = {{"tea", 350, 0}, {"honey", 620, 0}, {"oatcakes", 180, 0}};

static __attribute__((noinline)) product *find_product(const char *name)
{
    for (size_t i = 0; i < sizeof catalogue / sizeof *catalogue; i++)
        if (strcmp(catalogue[i].name, name) == 0)
            return &catalogue[i];
    return NULL;
}

static int sell(const char *name)
{
    product *item = find_product(name);
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference)
    item->sold++; /* the bug: not every name is in the catalogue */
    return item->cents;
}

static duk_ret_t native_sell(duk_context *context)
{
    duk_push_int(context, sell(duk_require_string(context, 0)));
    return 1;
}

static const char script[] =
    "function total(item) {\n"
    "    if (!Array.isArray(item)) return sell(item);\n"
    "    return item.reduce(function (sum, part) { return sum + total(part); }, 0);\n"
    "}\n"
    "total(['tea', ['honey', ['oatcakes', ['tea', ['honey', ['marmalade']]]]]]);\n";

int main(void)
{
    duk_context *context = duk_create_heap_default();
    duk_push_c_function(context, native_sell, 1);
    duk_put_global_string(context, "sell");
    int failed = duk_peval_string(context, script);
    puts(duk_safe_to_string(context, -1));
    duk_destroy_heap(context);
    return failed;
}
