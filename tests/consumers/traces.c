/* A program that uses the API. Its own names include some that libcairn uses inside. */
#include <cairn.h>

#include <stdio.h>
#include <stdlib.h>

int arena_alloc, pages_alloc, elf_open, libdeflate_zlib_decompress;

int main(void)
{
    cairn_trace *trace = cairn_trace_new(0); /* @main */
    char *text = cairn_trace_string(trace, NULL);
    fputs(text, stdout);
    free(text);
    cairn_trace_free(trace);
    return 0;
}
