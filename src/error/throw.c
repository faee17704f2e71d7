#include "error/throw.h"

#include "error/chain.h"
#include "error/jump.h"
#include "error/object.h"
#include "error/uncaught.h"

static bool takes(const cairn_block_ *block, const cairn_error *error)
{
    for (size_t i = 0; block->phase == CAIRN_TRYING_ && i < block->clause_count; i++)
        if (cairn_error_is(error, block->clauses[i]))
            return true;
    return false;
}

static inline __attribute__((always_inline)) _Noreturn void
throw_error(cairn_error *error, const call_site *site, int saved_errno)
{
    const cairn_link_ *link;
    for (chain_cursor at = chain_start(); (link = chain_next(&at));)
        if (link->is_block && takes((const cairn_block_ *)link, error))
            jump_with(error, site, saved_errno);
    errno = saved_errno;
    abort_for_uncaught(error);
}

void throw_at(const call_site *site, const cairn_error_type *type, const char *format, ...)
{
    int saved_errno = errno;
    va_list arguments;
    va_start(arguments, format);
    cairn_error *error = error_new(&(error_recipe){.site = site, .type = type}, format, arguments);
    va_end(arguments);
    throw_error(error, site, saved_errno);
}

void cairn_throw_(const cairn_error_type *type, cairn_error *cause, int number, const char *format,
                  ...)
{
    int saved_errno = errno;
    call_site site = CALL_SITE();
    va_list arguments;
    va_start(arguments, format);
    cairn_error *error = error_new(&(error_recipe){&site, type, cause, number}, format, arguments);
    va_end(arguments);
    throw_error(error, &site, saved_errno);
}

void cairn_throw_again_(cairn_error *error)
{
    if (!error)
        abort_for_misuse(NULL, "CAIRN_THROW_AGAIN was given NULL");
    int saved_errno = errno;
    call_site site = CALL_SITE();
    throw_error(error_anew(error, &site), &site, saved_errno);
}

void cairn_throw_on_(cairn_error *error)
{
    int saved_errno = errno;
    call_site site = CALL_SITE();
    throw_error(error_passed_on(error, &site, true), &site, saved_errno);
}

void cairn_rethrow_(cairn_error *error)
{
    throw_error(error_retain(error), &CALL_SITE(), errno);
}

/* The search was made when the error was thrown. */
void cairn_resume_(cairn_block_ *block)
{
    jump_with(block->error, &CALL_SITE(), errno);
}
