/* Where arguments and results travel, by the System V ABIs for x86-64 (section 3.2.3) and i386
 * (section 2.2), and the kernel's conventions that `show` meets. */
#pragma once

#include "inspect/thread.h"
#include "show/arch/lookahead.h"
#include "show/model/history.h"

/* One value's way into or out of a function. */
typedef struct passage {
    const value_type *type;
    uint8_t registers[2]; /* as instruction.h numbers them, a word in each */
    uint8_t register_count;
    bool is_in_memory; /* an argument on the stack, or a result behind the first register */
    uint64_t offset;   /* of a stack argument, from the call's base */
} passage;

typedef struct convention {
    const machine *cpu;
    unsigned general_used, vectors_used;
    uint64_t stack_used;
} convention;

/* Ask for the result first: its address may take the first argument's place. */
passage result_passage(convention *call, const value_type *type);
passage argument_passage(convention *call, const value_type *type);

carriers carriers_of(const machine *cpu, const passage *way);

/* What the registers of a passage hold. `thread` needs its vector state if `uses_vectors`. */
bool uses_vectors(const passage *way);
void read_passage(const passage *way, const stopped_thread *thread, const lookahead *ahead,
                  uint8_t content[static 16], uint8_t unassigned[static 16], arena *memory);

/* The first words that a call passes, if all are integers or pointers. `now` is at the call. */
void read_word_arguments(space *process, const registers *now, uint64_t *words, size_t count);

/* An integer or pointer result. */
static inline uint64_t word_result(const registers *now)
{
    return now->values[0];
}

typedef enum transfer_call { NO_TRANSFER, READ_CALL, WRITE_CALL, WRITEV_CALL } transfer_call;

transfer_call transfer_call_numbered(const machine *cpu, uint64_t number);

/* Of a stopped thread. */
void set_program_counter(int id, uint64_t pc);
