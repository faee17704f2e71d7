/* What the compiler recorded about a function's calls: where they lead, and what they pass
 * (DWARF 5, section 3.4). Private to values/. */
#pragma once

#include "values/location/location.h"

typedef struct call_site {
    Dwarf_Die die;
    uint64_t end;    /* the address after the call or jump */
    uint64_t target; /* of a tail call; 0 if unknown */
    code_function *home;
} call_site;

typedef struct site_list {
    const call_site *items;
    size_t count;
} site_list;

/* False if the list may lack some. */
bool tail_calls_of(value_reader *reader, code_function *function, site_list *jumps);

/* The function that begins at `target`, or NULL. */
code_function *function_starting_at(value_reader *reader, uint64_t target);

/* What a frame that is waiting in a call has called, or 0. This needs no debug data if the call is
 * direct. `caller` needs no `function`. */
uint64_t called_address(frame_view caller);

/* Whether the frame is waiting in a direct call or jump that has a record. */
bool is_described_direct_call(frame_view caller);

enum { MAX_JUMPED_FUNCTIONS = 256 };

/* All that can run in a function's place on the stack: itself, and what it reaches by tail calls.
 */
typedef struct jump_graph {
    code_function *functions[MAX_JUMPED_FUNCTIONS];
    size_t count;
    bool is_open;      /* some jump leads to code that we know nothing of */
    bool has_the_goal; /* some jump leads to `goal` */
} jump_graph;

void explore_jumps(value_reader *reader, code_function *first, uint64_t goal, jump_graph *graph);

/* An argument: the one that is `parameter`, or if that is NULL, the one in a register. */
typedef struct passed_value {
    Dwarf_Die *parameter;
    unsigned register_number;
} passed_value;

/* What the frame's function was called with. */
bool entry_value(const frame_view *frame, passed_value wanted, operand *result);
