#include "error/provider.h"

#include "error/setting.h"
#include "format/printer.h"
#include "trace/trace_object.h"

static setting chosen;

/* Where the error is made that this thread's provider is capturing for. */
static _Thread_local const call_site *capturing_for;

/* A provider that builds on ours gets a trace without its own frames. */
static void *capture_ours(void *context)
{
    (void)context;
    return trace_from_origin(&(stack_origin){.site = capturing_for ? *capturing_for : CALL_SITE()});
}

static char *ours_to_string(void *trace, const cairn_format *format, void *context)
{
    (void)context;
    return cairn_trace_string(trace, format);
}

static void release_ours(void *trace, void *context)
{
    (void)context;
    cairn_trace_free(trace);
}

const cairn_trace_provider cairn_default_provider = {sizeof(cairn_trace_provider), capture_ours,
                                                     ours_to_string, release_ours, NULL};
const cairn_trace_provider cairn_null_provider = {.size = sizeof(cairn_trace_provider)};

void cairn_set_trace_provider(const cairn_trace_provider *provider)
{
    cairn_trace_provider own;
    copy_sized_struct(&own, sizeof own, provider ? provider : &cairn_default_provider);
    bool is_ours = own.capture == capture_ours && own.to_string == ours_to_string &&
                   own.release == release_ours;
    setting_put(&chosen, is_ours ? NULL : &own, sizeof own);
}

static void end_capture(const call_site **site)
{
    *site = NULL;
}

provided_trace provide_trace(const call_site *site)
{
    const cairn_trace_provider *provider = chosen.value;
    /* An error within the provider would ask it again, without end. */
    if (!provider || !provider->capture || capturing_for)
        return (provided_trace){provider, NULL};
    capturing_for = site;
    CAIRN_DEFER(end_capture, &capturing_for);
    return (provided_trace){provider, provider->capture(provider->context)};
}

void provided_trace_deinit(provided_trace *provided)
{
    if (provided->trace && provided->provider->release)
        provided->provider->release(provided->trace, provided->provider->context);
}

char *provided_trace_text(const provided_trace *provided, const cairn_format *format)
{
    if (!provided->trace || !provided->provider->to_string)
        return NULL;
    return provided->provider->to_string(provided->trace, format, provided->provider->context);
}
