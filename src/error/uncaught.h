/* What becomes of an error that no clause takes. */
#pragma once

#include <cairn/error.h>

/* Calls the handler first. Takes the reference to `error`. */
_Noreturn void abort_for_uncaught(cairn_error *error);
