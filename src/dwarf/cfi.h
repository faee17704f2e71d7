/* Call-frame information: the entries of .eh_frame and .debug_frame, and the index in
 * .eh_frame_hdr (DWARF 5, section 6.4; LSB 5.0, section 10.6). Addresses are as linked. */
#pragma once

#include "base/cursor.h"

typedef struct cfi_section {
    bytes content;
    uint64_t address;
    uint8_t word_size;
    bool is_debug_frame;
} cfi_section;

/* One function's description, together with the common part that it refers to. */
typedef struct cfi_entry {
    uint64_t start, end;
    cursor initial_instructions;
    cursor instructions;
    uint64_t code_alignment;
    int64_t data_alignment;
    uint64_t return_register;
    uint8_t address_encoding;
    bool is_signal_frame;
    uint64_t call_site_table; /* its address, if there are destructors, cleanups or catch clauses */
} cfi_entry;

/* False if there is no valid description of a function at `offset`. */
bool cfi_read_entry(const cfi_section *section, uint64_t offset, cfi_entry *entry);

/* The offset that follows the record at `offset`; 0 at the end of the section. */
uint64_t cfi_next_offset(const cfi_section *section, uint64_t offset);

uint64_t cfi_read_address(const cfi_section *section, cursor *in, uint8_t encoding);

/* What an exception does when it comes out of a call. */
typedef struct cfi_landing {
    bool is_plain; /* it runs `pad` and goes on; else only the language's runtime can tell */
    uint64_t pad;  /* the code that runs the cleanups; 0 if there are none */
} cfi_landing;

/* `table` begins at the entry's call_site_table, and `address` lies within the call. */
cfi_landing cfi_find_landing(const cfi_section *table, const cfi_entry *entry, uint64_t address);

/* Finds the address of the last entry that starts at or before `address`, or 0 if none does.
 * False if the header has no usable index. */
bool cfi_search_header(const cfi_section *header, uint64_t address, uint64_t *entry_address);
