#include "show/arch/lookahead.h"

#include "values/model/place.h"

#include <sys/param.h>

#define ALL_ONES (~(bit_mask)0)

static const machine *cpu_of(const lookahead *ahead)
{
    return ahead->process->machine;
}

static datum known(uint64_t value)
{
    return (datum){.value = value, .is_known = true};
}

static datum cut_to(datum whole, unsigned size)
{
    whole.value = (uint64_t)low_bits(whole.value, 8UL * size);
    whole.unassigned = low_bits(whole.unassigned, 8UL * size);
    whole.is_known &= size <= sizeof whole.value;
    return whole;
}

/* Arithmetic spreads one stale bit over the whole result. */
static bit_mask spread(bit_mask unassigned)
{
    return unassigned ? ALL_ONES : 0;
}

static datum address_of(const lookahead *ahead, const machine_operand *memory)
{
    unsigned word = cpu_of(ahead)->word_size;
    datum base = memory->number == NO_REGISTER ? known(0) : ahead->registers[memory->number];
    datum index = memory->index >= GENERAL_COUNT ? known(0) : ahead->registers[memory->index];
    return cut_to((datum){.unassigned = spread(base.unassigned | index.unassigned),
                          .value = base.value + index.value * memory->scale + memory->constant,
                          .is_known = base.is_known && index.is_known},
                  word);
}

static datum load(lookahead *ahead, uint64_t address, unsigned size)
{
    datum loaded = {.origin = address};
    shadow_read(ahead->bits, address, &loaded.unassigned, MIN(size, sizeof loaded.unassigned));
    for (size_t i = ahead->stores.count; i--;) {
        const foreseen_store *earlier = &ahead->stores.items[i];
        if (earlier->address == address && earlier->size == size)
            return earlier->stored;
        if (earlier->address < address + size && address < earlier->address + earlier->size)
            return loaded;
    }
    loaded.is_known = size <= sizeof loaded.value &&
                      ahead->process->read(ahead->process, address, &loaded.value, size);
    return loaded;
}

static void store(lookahead *ahead, const instruction *by, uint64_t address, unsigned size,
                  datum stored)
{
    foreseen_store made = {by, address, (uint16_t)size, cut_to(stored, size), 0};
    size_t tracked = MIN(size, sizeof(bit_mask));
    shadow_read(ahead->bits, address, &made.was_unassigned, tracked);
    shadow_write(ahead->bits, address, &stored.unassigned, tracked);
    mark_assigned(ahead->bits, address + tracked, size - tracked);
    LIST_ADD(ahead->stores, made);
}

static datum get(lookahead *ahead, const machine_operand *from)
{
    switch (from->kind) {
    case OPERAND_CONSTANT:
        return known(from->constant);
    case OPERAND_MEMORY:
        return load(ahead, address_of(ahead, from).value, from->size);
    case OPERAND_REGISTER: {
        datum whole = ahead->registers[from->number];
        whole.value >>= from->shift;
        whole.unassigned >>= from->shift;
        return cut_to(whole, from->size);
    }
    default:
        return (datum){.is_canary = from->kind == OPERAND_CANARY};
    }
}

/* Stack that has just been reserved holds only what earlier calls left there. */
static void move_stack_pointer(lookahead *ahead, datum to)
{
    datum *sp = &ahead->registers[cpu_of(ahead)->sp];
    uint64_t lowest = to.value - red_zone_size(cpu_of(ahead));
    if (sp->is_known && to.is_known && to.value < sp->value)
        mark_unassigned(ahead->bits, lowest, sp->value - lowest);
    *sp = (datum){.value = to.value, .is_known = to.is_known};
}

static void set_register(lookahead *ahead, const machine_operand *to, datum result)
{
    datum *whole = &ahead->registers[to->number];
    result = cut_to(result, to->size);
    result.is_known &= to->number < GENERAL_COUNT;
    if (to->number == cpu_of(ahead)->sp) {
        move_stack_pointer(ahead, result);
    } else if (to->number == X87_STACK) {
        whole->unassigned |= result.unassigned;
    } else if (to->size >= sizeof(uint32_t)) {
        *whole = result;
    } else {
        uint64_t others = ~((uint64_t)low_bits(ALL_ONES, 8UL * to->size) << to->shift);
        *whole =
            (datum){.unassigned = (whole->unassigned & others) | result.unassigned << to->shift,
                    .value = (whole->value & others) | result.value << to->shift,
                    .is_known = whole->is_known && result.is_known};
    }
}

static void put(lookahead *ahead, const instruction *by, const machine_operand *to, datum result)
{
    if (to->kind == OPERAND_REGISTER)
        set_register(ahead, to, result);
    if (to->kind != OPERAND_MEMORY)
        return;
    store(ahead, by, address_of(ahead, to).value, to->size, result);
    if (by->operands[1].kind == OPERAND_REGISTER && by->operands[1].number == X87_STACK)
        ahead->registers[X87_STACK].unassigned = 0;
}

static void push(lookahead *ahead, const instruction *by, datum pushed)
{
    const machine *cpu = cpu_of(ahead);
    ahead->registers[cpu->sp].value -= cpu->word_size;
    store(ahead, by, ahead->registers[cpu->sp].value, cpu->word_size, pushed);
}

static datum pop(lookahead *ahead)
{
    const machine *cpu = cpu_of(ahead);
    ahead->registers[cpu->sp].value += cpu->word_size;
    return load(ahead, ahead->registers[cpu->sp].value - cpu->word_size, cpu->word_size);
}

/* A saved register is free for a variable, which has no value yet. clang pushes register 0 only to
 * make room. */
static void push_operand(lookahead *ahead, const instruction *next)
{
    const machine_operand *from = &next->operands[0];
    bool saves = ahead->is_in_prologue && from->kind == OPERAND_REGISTER;
    push(ahead, next,
         saves && from->number == 0 ? (datum){.unassigned = ALL_ONES} : get(ahead, from));
    if (saves && cpu_of(ahead)->preserved >> from->number & 1)
        ahead->registers[from->number].unassigned = UINT64_MAX;
}

/* The bits that are surely `bit`. They decide an `and` or an `or`, which is how bit fields are set.
 */
static bit_mask surely(datum operand, bool bit)
{
    return operand.is_known ? (bit ? operand.value : ~operand.value) & ~operand.unassigned : 0;
}

static datum shifted(operation kind, datum left, datum right, unsigned size)
{
    uint64_t count = right.value & (size == 8 ? 63 : 31);
    datum result = {.is_known = left.is_known && right.is_known};
    bit_mask value = left.value, mask = left.unassigned;
    if (kind == OP_SHIFT_SIGNED)
        value = extend_sign(value, 8UL * size), mask = extend_sign(mask, 8UL * size);
    result.value = (uint64_t)(kind == OP_SHIFT_LEFT ? value << count : value >> count);
    result.unassigned = kind == OP_SHIFT_LEFT ? mask << count : mask >> count;
    if (!right.is_known || right.unassigned)
        result.unassigned = spread(left.unassigned | right.unassigned);
    return result;
}

static datum combined(operation kind, datum left, datum right, unsigned size)
{
    bit_mask either = left.unassigned | right.unassigned;
    datum result = {.unassigned = spread(either), .is_known = left.is_known && right.is_known};
    if (kind == OP_ADD) {
        result.value = left.value + right.value;
    } else if (kind == OP_SUBTRACT) {
        result.value = left.value - right.value;
    } else if (kind == OP_MULTIPLY) {
        result.value = left.value * right.value;
    } else if (kind == OP_AND || kind == OP_OR) {
        bool decides = kind == OP_OR;
        result.value = decides ? left.value | right.value : left.value & right.value;
        result.unassigned = either & ~surely(left, decides) & ~surely(right, decides);
    } else {
        result = shifted(kind, left, right, size);
    }
    return result;
}

/* Memory comes first, since `movs` changes the registers that hold its addresses. */
static void foresee_other(lookahead *ahead, const instruction *next)
{
    const machine_operand *all = next->operands;
    datum result = {};
    for (size_t i = 0; i < MAX_OPERANDS && next->operation != OP_CLEAR; i++)
        if (all[i].is_read)
            result.unassigned |= spread(get(ahead, &all[i]).unassigned);
    for (uint8_t kind = OPERAND_MEMORY; kind >= OPERAND_REGISTER; kind--)
        for (size_t i = 0; i < MAX_OPERANDS; i++)
            if (all[i].is_written && all[i].kind == kind)
                put(ahead, next, &all[i], result);
}

static void foresee_repeat(lookahead *ahead, const instruction *next)
{
    const machine_operand *to = &next->operands[0], *from = &next->operands[1];
    unsigned counter = cpu_of(ahead)->word_size == 8 ? 2 : 1;
    if (to->kind == OPERAND_MEMORY && to->is_written) {
        ahead->repeat.to = address_of(ahead, to).value;
        ahead->repeat.from = from->kind == OPERAND_MEMORY ? address_of(ahead, from).value : 0;
        ahead->repeat.size = ahead->registers[counter].value * to->size;
    }
}

static bool has_what_it_needs(lookahead *ahead, const instruction *next)
{
    const machine *cpu = cpu_of(ahead);
    const machine_operand *all = next->operands;
    if (!ahead->registers[cpu->sp].is_known)
        return false;
    for (size_t i = 0; i < MAX_OPERANDS; i++)
        if (all[i].kind == OPERAND_MEMORY && (all[i].is_read || all[i].is_written) &&
            !address_of(ahead, &all[i]).is_known)
            return false;
    bool sets_sp = all[0].kind == OPERAND_REGISTER && all[0].number == cpu->sp && all[0].is_written;
    return !sets_sp || all[1].kind != OPERAND_REGISTER || all[1].number >= GENERAL_COUNT ||
           ahead->registers[all[1].number].is_known;
}

static datum result_of(lookahead *ahead, const instruction *next)
{
    const machine_operand *all = next->operands;
    datum source =
        next->operation == OP_LOAD_ADDRESS ? address_of(ahead, &all[1]) : get(ahead, &all[1]);
    if (next->operation == OP_EXTEND_SIGN) {
        source.value = (uint64_t)extend_sign(source.value, 8UL * all[1].size);
        source.unassigned = extend_sign(source.unassigned, 8UL * all[1].size);
    }
    if (next->operation < OP_ADD)
        return source;
    bool has_factor = all[2].kind == OPERAND_CONSTANT;
    return combined(next->operation, get(ahead, &all[has_factor ? 2 : 0]), source, all[0].size);
}

bool foresee(lookahead *ahead, const instruction *next)
{
    const machine *cpu = cpu_of(ahead);
    if (next->operation == OP_NOTHING)
        return true;
    if (!has_what_it_needs(ahead, next))
        return false;
    switch (next->operation) {
    case OP_OTHER:
    case OP_CLEAR:
        foresee_other(ahead, next);
        break;
    case OP_PUSH:
        push_operand(ahead, next);
        break;
    case OP_POP:
        put(ahead, next, &next->operands[0], pop(ahead));
        break;
    case OP_LEAVE:
        ahead->registers[cpu->sp] = known(ahead->registers[cpu->fp].value);
        ahead->registers[cpu->fp] = pop(ahead);
        break;
    case OP_REPEAT:
        foresee_repeat(ahead, next);
        break;
    case OP_CALL:
        push(ahead, next, known(instruction_end(next)));
        break;
    case OP_RETURN:
    case OP_JUMP:
    case OP_BRANCH:
        break;
    default:
        put(ahead, next, &next->operands[0], result_of(ahead, next));
    }
    return true;
}

uint64_t foresee_target(lookahead *ahead, const instruction *call)
{
    datum target = get(ahead, &call->operands[0]);
    return target.is_known ? target.value : 0;
}

void lookahead_start(lookahead *ahead, const registers *now)
{
    for (unsigned number = 0; number < GENERAL_COUNT; number++) {
        datum *held = &ahead->registers[number];
        *held = (datum){held->unassigned, now->values[number], held->origin, true, false};
    }
    ahead->registers[X87_STACK].unassigned = 0;
}

address_range lookahead_finish(lookahead *ahead, const instruction *faulted)
{
    while (faulted && ahead->stores.count) {
        const foreseen_store *last = &ahead->stores.items[ahead->stores.count - 1];
        if (last->by->address < faulted->address)
            break;
        shadow_write(ahead->bits, last->address, &last->was_unassigned,
                     MIN(last->size, sizeof(bit_mask)));
        ahead->stores.count--;
    }
    uint64_t to = ahead->repeat.to, size = faulted ? 0 : ahead->repeat.size;
    if (ahead->repeat.from)
        shadow_move(ahead->bits, to, ahead->bits, ahead->repeat.from, size);
    else
        mark_assigned(ahead->bits, to, size);
    ahead->repeat.size = 0;
    return (address_range){to, to + size};
}

void forget_registers(lookahead *ahead, uint64_t kept)
{
    for (unsigned number = 0; number < TRACKED_COUNT; number++)
        if (!(kept >> number & 1))
            ahead->registers[number] = (datum){};
}
