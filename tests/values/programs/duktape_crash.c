/* Crashes deep inside Duktape: under its JSON encoder, sorter, regular expressions and executor. */
#include "duktape.h"

static const char script[] =
    "function replace(text) { return text.replace(/(b+)(c)/g, function (all) { crash(all) }) }\n"
    "function order(a, b) { return replace('abbc' + a + b) }\n"
    "var inner = { toJSON: function () { return [3, 1.5, 2].sort(order) } };\n"
    "JSON.parse('[[1, {\"a\": 2}]]', function (key, item) {\n"
    "    [item].forEach(function (each) { JSON.stringify({ list: [each, inner] }, null, 2) }) })";

static duk_ret_t crash(duk_context *context)
{
    static const char *volatile wild = (const char *)8;
    duk_push_lstring(context, wild, 5);
    return 1;
}

int main(void)
{
    duk_context *context = duk_create_heap_default();
    duk_push_c_function(context, crash, 1);
    duk_put_global_string(context, "crash");
    return duk_peval_string(context, script);
}
