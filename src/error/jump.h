/* The non-local jump. An error goes from one try block to the next, and lands at each. */
#pragma once

#include "unwind/capture.h"

#include <cairn/error.h>

/* Takes `error`, whose last leg begins at `site`, to the innermost try block, running the cleanups
 * and deferred calls on the way. It arrives with errno set to `saved_errno`. */
_Noreturn void jump_with(cairn_error *error, const call_site *site, int saved_errno);

/* The last step, once the block's own frame has run its cleanups. */
_Noreturn void land(cairn_block_ *block);
