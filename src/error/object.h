/* An error object. All of this changes errno. */
#pragma once

#include "error/journey.h"
#include "error/provider.h"

#include <cairn/error.h>

#include <stdarg.h>

/* Each holder that may lengthen an error's journey has a copy of its own, which shares the rest
 * with its original. */
struct cairn_error {
    atomic_size_t references;
    bool is_owned; /* by the user */
    int number;    /* errno */
    const char *message;
    /* The names of its type and each ancestor, then an empty one. The types themselves may be in a
     * library that is closed before the error is released. */
    const char *names;
    cairn_error *cause;
    cairn_error *original;
    provided_trace provided;
    journey journey;
    cairn_error *next_to_release;
    char text[];
};

static inline const char *next_name(const char *name)
{
    return name + strlen(name) + 1;
}

typedef struct error_recipe {
    const call_site *site;
    const cairn_error_type *type;
    cairn_error *cause; /* as the user gave it */
    int number;
} error_recipe;

/* These give a reference, never NULL, and take over an error that is the user's. */
__attribute__((format(printf, 2, 0))) cairn_error *error_new(const error_recipe *recipe,
                                                             const char *format, va_list arguments);
__attribute__((nonnull)) cairn_error *error_anew(cairn_error *error, const call_site *site);
/* `is_thrown`: the new leg can grow beyond its first line. */
__attribute__((nonnull)) cairn_error *error_passed_on(cairn_error *error, const call_site *site,
                                                      bool is_thrown);

/* Both take NULL. */
cairn_error *error_retain(cairn_error *error);
void error_release(cairn_error *error);
