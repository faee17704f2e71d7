/* What a value_reader keeps: debug files, and the functions in them. Private to values/. */
#pragma once

#include "io/memory.h"
#include "values/entries/debug_file.h"
#include "values/values.h"

struct value_reader {
    space *process;
    bool (*is_wanted)(module *loaded);
    arena memory;
    LIST_OF(debug_file *) open_files;
    cache modules; /* module -> module_facts */
    cache files;   /* debug_file_key -> debug_file */
    cache types;   /* entry -> value_type */
    cache chains;  /* two addresses' hash -> tail_chain */
    cache statics; /* under LTO: origin -> the entry with its location; unit -> itself, once read */
};

typedef struct module_facts {
    bool is_wanted;
    cache functions;   /* by their code_scope */
    cache function_at; /* by any address in them */
    cache scopes;      /* address -> its calls' scopes */
    cache calls;       /* return address -> call_instruction */
} module_facts;

/* A function that has code of its own. */
typedef struct code_function {
    module *module;
    const debug_file *file;
    Dwarf_Die die;
    uint64_t bias;  /* an address in the space, less this, is libdw's */
    uint64_t start; /* where it is called; like the next, an address in the space */
    uint64_t prologue_end;
    bool is_c;
    bool is_from_llvm;
    uint16_t version;         /* of DWARF */
    uint64_t frame_size;      /* see slots.c; 0 until it is needed */
    struct call_sites *sites; /* read on first use */
} code_function;

/* NULL if there is no module, or if it is not wanted. */
module_facts *facts_of(value_reader *reader, module *loaded);

const debug_file *file_of(value_reader *reader, debug_unit *unit);

/* The function around an address. NULL unless it is wanted and has debug data that we can read. */
code_function *function_around(value_reader *reader, module *loaded, uint64_t address);

static inline code_function *function_of(value_reader *reader, located_address where)
{
    return function_around(reader, where.module, lookup_address(where.address));
}

static inline void remember(value_reader *reader, cache *map, uintptr_t key, const void *object)
{
    cache_put(map, &reader->memory, key, (uintptr_t)object);
}
