/* What a user can ask of an error. */
#include "error/object.h"

const char *cairn_error_name(const cairn_error *error)
{
    return error ? error->names : NULL;
}

const char *cairn_error_message(const cairn_error *error)
{
    return error ? error->message : NULL;
}

int cairn_error_errno(const cairn_error *error)
{
    return error ? error->number : 0;
}

cairn_error *cairn_error_cause(const cairn_error *error)
{
    return error ? error->cause : NULL;
}

static bool are_names_of(const char *name, const cairn_error_type *type)
{
    for (; type && strcmp(name, type->name) == 0; type = type->parent)
        name = next_name(name);
    return !type && !*name;
}

bool cairn_error_is(const cairn_error *error, const cairn_error_type *type)
{
    if (error && type == cairn_any_error)
        return true;
    for (const char *name = error ? error->names : ""; *name; name = next_name(name))
        if (are_names_of(name, type))
            return true;
    return false;
}

cairn_trace *cairn_error_trace(cairn_error *error)
{
    return error ? journey_trace(&error->journey, JOURNEY_SO_FAR) : NULL;
}

cairn_trace *cairn_error_stack(cairn_error *error)
{
    return error ? journey_trace(&error->journey, JOURNEY_FIRST_STACK) : NULL;
}

void *cairn_error_provided_trace(const cairn_error *error)
{
    return error ? error->provided.trace : NULL;
}
