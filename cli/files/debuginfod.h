/* Debug files from the servers in DEBUGINFOD_URLS. libdebuginfod is loaded at the first fetch: with
 * curl and its TLS libraries, loading it takes longer than most commands do. */
#pragma once

#include "base/bytes.h"

/* NULL if there are none. */
const char *debuginfod_servers(void);

/* The file's path in the client's cache, until the next call. NULL if no server has it; any other
 * failure gets a message too. */
const char *download_debug_file(bytes build_id);
