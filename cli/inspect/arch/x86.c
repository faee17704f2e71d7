#include "inspect/arch/arch.h"

#include "base/cursor.h"
#include "unwind/arch/x86.h"

#include <errno.h>
#include <linux/audit.h>

enum { ARGUMENT_COUNT = 6, RESULT_REGISTER = 0, SYSTEM_CALL_SIZE = 2, SELECTOR_INDEX_SHIFT = 3 };

/* Places are in words, within the kernel's struct user_regs_struct. */
typedef struct register_layout {
    size_t word_count;
    uint8_t places[MAX_REGISTERS];       /* by DWARF number */
    uint8_t call_number, thread_pointer; /* for 32 bits, the selector in %gs */
    uint8_t arguments[ARGUMENT_COUNT];   /* DWARF numbers */
    struct {
        uint32_t close, restart, futex, futex_time64, epoll_wait, epoll_pwait;
    } calls;
    uint32_t further_sets[4];
} register_layout;

static const register_layout layout_64 = {
    .word_count = 27,
    .places = {10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16},
    .call_number = 15,
    .thread_pointer = 21,
    .arguments = {5, 4, 1, 10, 8, 9},
    .calls = {.close = 3,
              .restart = 219,
              .futex = 202,
              .futex_time64 = 202,
              .epoll_wait = 232,
              .epoll_pwait = 281},
    .further_sets = {NT_X86_XSTATE, NT_FPREGSET},
};

static const register_layout layout_32 = {
    .word_count = 17,
    .places = {6, 1, 2, 0, 15, 5, 3, 4, 12},
    .call_number = 11,
    .thread_pointer = 10,
    .arguments = {3, 1, 2, 6, 7, 5},
    .calls = {.close = 6,
              .restart = 0,
              .futex = 240,
              .futex_time64 = 422,
              .epoll_wait = 256,
              .epoll_pwait = 319},
    .further_sets = {NT_X86_XSTATE, NT_PRXFPREG, NT_386_TLS},
};

static const register_layout *layout_of(const machine *cpu)
{
    return cpu->elf_machine == EM_386 ? &layout_32 : &layout_64;
}

const machine *machine_for(uint16_t elf_machine, bool is_64_bit)
{
    const machine *cpu = is_64_bit ? &x86_64_machine : &i386_machine;
    return cpu->elf_machine == elf_machine ? cpu : NULL;
}

const machine *machine_of_register_set(size_t size)
{
    return size == layout_32.word_count * i386_machine.word_size ? &i386_machine : &x86_64_machine;
}

static uint64_t word_at(const machine *cpu, bytes set, size_t place)
{
    cursor in = cursor_at(set, place * cpu->word_size);
    return cursor_unsigned(&in, cpu->word_size);
}

/* A wait with a timeout that was once interrupted goes on as restart_syscall, with the same
 * arguments still in the registers. */
static void note_futex_call(stopped_thread *thread, uint32_t number)
{
    const register_layout *layout = layout_of(thread->machine);
    if (number != layout->calls.futex && number != layout->calls.futex_time64 &&
        number != layout->calls.restart)
        return;
    const uint64_t *values = thread->registers.values;
    thread->futex = (futex_call){.address = values[layout->arguments[0]],
                                 .operation = (uint32_t)values[layout->arguments[1]],
                                 .value = (uint32_t)values[layout->arguments[2]],
                                 .has_timeout = values[layout->arguments[3]] != 0};
}

/* An interrupted close has closed its descriptor all the same. */
static bool was_interrupted(const machine *cpu, bytes set)
{
    const register_layout *layout = layout_of(cpu);
    int32_t number = (int32_t)word_at(cpu, set, layout->call_number);
    uint64_t failure = layout == &layout_32 ? (uint32_t)-EINTR : (uint64_t)-EINTR;
    return number >= 0 && (uint32_t)number != layout->calls.close &&
           word_at(cpu, set, layout->places[RESULT_REGISTER]) == failure;
}

bool decode_register_set(const machine *cpu, bytes set, stopped_thread *thread)
{
    const register_layout *layout = layout_of(cpu);
    if (set.size < layout->word_count * cpu->word_size)
        return false;
    thread->machine = cpu;
    for (unsigned number = 0; number < cpu->register_count; number++)
        register_set(&thread->registers, number, word_at(cpu, set, layout->places[number]));
    thread->registers.pc = thread->registers.values[cpu->return_register];
    uint64_t pointer = word_at(cpu, set, layout->thread_pointer);
    if (layout == &layout_32)
        thread->thread_area = (uint16_t)pointer >> SELECTOR_INDEX_SHIFT;
    else
        thread->thread_pointer = pointer;
    if ((int32_t)word_at(cpu, set, layout->call_number) >= 0)
        thread->before_call = thread->registers.pc - SYSTEM_CALL_SIZE - 1;
    thread->has_returned_zero = thread->registers.values[RESULT_REGISTER] == 0;
    thread->was_interrupted = was_interrupted(cpu, set);
    note_futex_call(thread, (uint32_t)word_at(cpu, set, layout->call_number));
    return true;
}

void decode_sleeper(const machine *cpu, const uint64_t *words, stopped_thread *thread)
{
    thread->machine = cpu;
    bool is_in_call = (int32_t)words[0] >= 0;
    for (size_t i = 0; is_in_call && i < ARGUMENT_COUNT; i++)
        register_set(&thread->registers, layout_of(cpu)->arguments[i], words[1 + i]);
    register_set(&thread->registers, cpu->sp, words[SLEEPER_WORDS - 2]);
    register_set(&thread->registers, cpu->return_register, words[SLEEPER_WORDS - 1]);
    thread->registers.pc = words[SLEEPER_WORDS - 1];
    thread->before_call = is_in_call ? thread->registers.pc - SYSTEM_CALL_SIZE - 1 : 0;
}

bool replace_interruption(const machine *cpu, uint8_t *set, int64_t result)
{
    const register_layout *layout = layout_of(cpu);
    if (!was_interrupted(cpu, (bytes){set, layout->word_count * cpu->word_size}))
        return false;
    memcpy(set + (size_t)layout->places[RESULT_REGISTER] * cpu->word_size, &result, cpu->word_size);
    return true;
}

bool is_epoll_wait(uint32_t audit_arch, uint64_t number)
{
    const register_layout *layout = audit_arch == AUDIT_ARCH_I386 ? &layout_32 : &layout_64;
    return number == layout->calls.epoll_wait || number == layout->calls.epoll_pwait;
}

const uint32_t *further_set_types(const machine *cpu)
{
    return layout_of(cpu)->further_sets;
}

/* Each struct user_desc has an entry's number, its base and two more words. */
static void decode_thread_areas(bytes set, stopped_thread *thread)
{
    for (cursor in = cursor_at(set, 0); cursor_left(&in); cursor_u64(&in)) {
        uint32_t number = cursor_u32(&in), base = cursor_u32(&in);
        if (thread->thread_area && number == thread->thread_area)
            thread->thread_pointer = base;
    }
}

void decode_further_set(uint32_t type, bytes set, stopped_thread *thread)
{
    if (type == NT_386_TLS)
        decode_thread_areas(set, thread);
    else if (set.size > thread->vector_state.size)
        thread->vector_state = set;
}
