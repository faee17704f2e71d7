/* A library for plugin.c to open. PADDING moves its code about. */
#include "../expect.h"

#ifndef PADDING
#define PADDING 8
#endif

void plugin_fail(void (*report)(const char *event))
{
    volatile char padding[PADDING] = {0};
    (void)padding;
#if PADDING > 100
    CAIRN_DEFER(report, "plugin");
#else
    report("plugin");
#endif
    CAIRN_THROW(number_error, "from the plugin");
}
