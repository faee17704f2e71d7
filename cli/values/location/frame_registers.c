#include "values/location/frame_registers.h"

#include "values/arch/registers.h"
#include "values/location/call_sites.h"

static bytes content_in(const frame_view *frame, size_t index, uint64_t number)
{
    const machine *cpu = frame->reader->process->machine;
    const registers *known = &frame->stack->frames[index].registers;
    bytes state = index == 0 ? frame->stack->vector_state : (bytes){0};
    bytes vector = vector_register(cpu, state, number, frame->memory);
    uint64_t column = register_column(cpu, number);
    if (vector.size || !register_is_known(known, column))
        return vector;
    return (bytes){(const uint8_t *)&known->values[column], cpu->word_size};
}

/* Unlike the profiler's and the loader's routines, whose calls gcc does not count as calls. */
static bool is_seen_by_gcc(const frame_view *frame, located_address callee)
{
    const code_function *function =
        callee.module == frame->function->module ? function_of(frame->reader, callee) : NULL;
    return function && !function->is_from_llvm;
}

/* gcc keeps values in the registers that it knows a callee to leave alone (-fipa-ra). Where it has
 * tracked variables through a call, it names no other register during it. clang names them all. */
static bytes content_left_alone(const frame_view *frame, uint64_t number)
{
    if (frame->function->is_from_llvm ||
        !is_scratch_register(frame->reader->process->machine, number) ||
        !is_described_direct_call(*frame))
        return (bytes){0};
    bytes content = {0};
    for (size_t index = frame->index; index-- && !content.size && --*frame->steps_left >= 0;) {
        located_address callee = frame->stack->frames[index].where;
        if (!is_seen_by_gcc(frame, callee))
            break;
        content = content_in(frame, index, number);
        if (callee.address.is_exact)
            break;
    }
    return content;
}

bytes register_content(const frame_view *frame, uint64_t number)
{
    if (frame->is_static)
        return (bytes){0};
    bytes content = content_in(frame, frame->index, number);
    return content.size ? content : content_left_alone(frame, number);
}
