/* The addresses on a stack of this process, as fast as they can be had. Signal-safe, and leaves
 * errno as it was. */
#pragma once

#include "unwind/stack.h"

/* A frame at a call: its return address, and its stack and frame pointers. */
typedef struct call_site {
    uintptr_t pc, sp, fp;
} call_site;

/* Where the function that this stands in was called from. That function must not be inlined, and
 * may end with a tail call. */
#define CALL_SITE()                                                                        \
    ((call_site){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_dwarf_cfa(), \
                 *(const uintptr_t *)__builtin_frame_address(0)})

typedef struct capture {
    void **addresses;
    size_t capacity;
    size_t count;
    walk_end end;  /* WALK_FULL if more frames may follow */
    bool is_mixed; /* not all are return addresses into modules that stay loaded */
} capture;

/* Both fill a capture whose other fields are zero. */
void capture_from_call(capture *stack, const call_site *site);
void capture_from_context(capture *stack, const void *ucontext);

/* What a captured address stands for, given the address before it, if any. Must be asked while its
 * module is still loaded. Changes errno. */
located_address locate_address(const void *address, const located_address *inner);
located_address locate_exact_address(const void *address);
