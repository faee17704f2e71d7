/* An error from a library that is closed on the error's way, and then replaced by another. */
// skip(static): a static program of musl cannot dlopen
// before: plugin="compile_with cairn $CC $CFLAGS -shared -fPIC"
// before: $plugin "$HERE/parts/plugin.c" -o plugin8.so
// before: $plugin "$HERE/parts/plugin.c" -DPADDING=800 -o plugin800.so
// output: ^passed$
#include "expect.h"

#include <dlfcn.h>

NOT_INLINED static void use_plugin(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW);
    EXPECT(plugin);
    CAIRN_DEFER(dlclose, plugin);
    ((void (*)(void (*)(const char *)))dlsym(plugin, "plugin_fail"))(note);
}

CAIRN_CATCHES int main(void)
{
    for (int round = 0; round < 4; round++) {
        const char *path = round % 2 ? "./plugin8.so" : "./plugin800.so";
        CAIRN_TRY {
            use_plugin(path);
        }
        CAIRN_CATCH(parse_error, e) {
#ifdef __GLIBC__ /* musl never unloads */
            EXPECT(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
#endif
            EXPECT(cairn_error_is(e, number_error));
            note(cairn_error_name(e));
            note_names(cairn_error_trace(e));
        }
        CAIRN_END;
        EXPECT_EVENTS("plugin number_error plugin_fail use_plugin main");
    }
    puts("passed");
}
