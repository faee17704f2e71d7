/* Traces that an application's provider makes in place of ours. */
#pragma once

#include "unwind/capture.h"

#include <cairn/error.h>

typedef struct provided_trace {
    const cairn_trace_provider *provider; /* NULL if the error is to have our own trace */
    void *trace;
} provided_trace;

/* Asks the provider in force. */
provided_trace provide_trace(const call_site *site);
void provided_trace_deinit(provided_trace *provided);

/* From malloc, or NULL. */
char *provided_trace_text(const provided_trace *provided, const cairn_format *format);
