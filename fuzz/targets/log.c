/* A log with raw traces: cairn's text styles and JSON, glibc's and the sanitizers'. */
#include "logs/log.h"
#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    resolve_log(store_input((bytes){data, size}), "the input");
    return 0;
}
