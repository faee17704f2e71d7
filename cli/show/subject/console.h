/* What the program has printed and read. Its streams stay as they are: this watches its system
 * calls, and looks into stdio's buffers for what has not been written yet, or not been used. */
#pragma once

#include "inspect/space/foreign_space.h"
#include "show/arch/convention.h"
#include "show/source/encoding.h"

typedef struct transfer {
    transfer_call call;
    uint32_t fd;
    uint64_t address;
} transfer;

typedef struct console_flow {
    iconv_t encoding;
    buffer unconverted;  /* the start of a character */
    uint64_t file;       /* the address of glibc's FILE, or 0 */
    address_range early; /* output in its buffer that has been recorded already */
} console_flow;

typedef struct console {
    history *run;
    space *process;
    console_flow flows[STREAM_COUNT];
    buffer unused_input;
    size_t input_used; /* of those bytes */
    size_t size;
} console;

/* The encoding is that of the program's text, or NULL for UTF-8. */
void console_init(console *screen, history *run, space *process, const char *encoding_name);

/* Call it once the C library is loaded. */
void console_find_streams(console *screen, const foreign_space *foreign);

/* A system call has moved `size` bytes. */
void console_transfer(console *screen, transfer done, uint64_t size);

/* Call it whenever library code has run. */
void console_update(console *screen);
