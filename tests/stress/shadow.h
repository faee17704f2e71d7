/* The stack as a thread itself knows it: the oracle for cairn's frames. Every call in workload.c
 * and plugin.c goes through CALL. Names are copied, as they must outlast a library and a process.
 */
#pragma once

#include <cairn/trace.h>

#include <stdatomic.h>

enum { SHADOW_DEPTH = 16, SHADOW_NAME_SIZE = 32 };

typedef struct shadow_call {
    char caller[SHADOW_NAME_SIZE], callee[SHADOW_NAME_SIZE];
    int line;
} shadow_call;

typedef struct shadow {
    shadow_call calls[SHADOW_DEPTH];
    volatile int depth;
    const char *volatile library; /* that the thread has opened last, such as "alpha" */
} shadow;

#define SHADOW_TEXT(name) #name

/* Runs `statement`, which calls `function` or else faults, with its line noted. */
#define NOTED(stack, function, statement)                                                     \
    do {                                                                                      \
        shadow_call *call_ = &(stack)->calls[(stack)->depth];                                 \
        __builtin_memcpy(call_->caller, __func__, sizeof __func__);                           \
        __builtin_memcpy(call_->callee, SHADOW_TEXT(function), sizeof SHADOW_TEXT(function)); \
        call_->line = __LINE__;                                                               \
        atomic_signal_fence(memory_order_seq_cst);                                            \
        (stack)->depth++;                                                                     \
        atomic_signal_fence(memory_order_seq_cst);                                            \
        statement;                                                                            \
        atomic_signal_fence(memory_order_seq_cst);                                            \
        (stack)->depth--;                                                                     \
        atomic_signal_fence(memory_order_seq_cst);                                            \
    } while (0)

#define CALL(stack, function, ...) NOTED(stack, function, function(__VA_ARGS__))
#define CALL_INTO(stack, result, function, ...) \
    NOTED(stack, function, (result) = function(__VA_ARGS__))

/* Why these frames of an interrupted thread, innermost first, are not its stack; NULL if they are.
 * Signal-safe. */
const char *shadow_objection(const shadow *stack, const cairn_frame *frames, size_t count);

/* The compiler's start-up code in a library has no tables, so a walk may end there. */
bool ends_in_start_up_code(const shadow *stack, const cairn_frame *frames, size_t count);

/* The innermost frame in workload.c or plugin.c, or NULL. */
const cairn_frame *innermost_own_frame(const cairn_frame *frames, size_t count);

/* Whether the thread is in a call to this function. */
bool shadow_is_in(const shadow *stack, const char *function);

void shadow_print(const shadow *stack);
