#include "unwind/rule.h"

#include "space/self.h"
#include "unwind/walker.h"

cache return_rules;
static cache exact_rules;

static uint16_t load_of(const module *loaded)
{
    uint32_t number = loaded ? self_load_number(loaded) : UNKNOWN_LOAD;
    return number < UNKNOWN_LOAD ? (uint16_t)number : UNKNOWN_LOAD;
}

uint16_t current_load(frame_address address)
{
    return load_of(self_space.module_at(&self_space, lookup_address(address)));
}

static bool keeps_value(cfi_rule saved)
{
    return saved.kind == CFI_UNSPECIFIED || saved.kind == CFI_SAME_VALUE;
}

/* Leaves the kind alone unless the row is as simple as compilers make most. */
static void condense_row(const frame_rules *rules, bool is_exact, rule *result)
{
    const int32_t word = sizeof(uintptr_t);
    const cfi_row *row = &rules->row;
    cfi_rule pc = row->registers[rules->entry.return_register];
    cfi_rule fp = row->registers[native_machine.fp];
    bool is_from_fp = row->cfa.value == native_machine.fp;
    if (row->cfa.kind != CFI_IN_REGISTER || (!is_from_fp && row->cfa.value != native_machine.sp) ||
        row->cfa_offset < word || row->cfa_offset > INT32_MAX || pc.kind != CFI_AT_OFFSET ||
        pc.value != -word || row->registers[native_machine.sp].kind != CFI_UNSPECIFIED)
        return;
    /* Only an epilogue leaves the saved value below the stack pointer. */
    int64_t lowest = is_from_fp || is_exact ? -UINT8_MAX * word : -row->cfa_offset;
    if (!keeps_value(fp) && (fp.kind != CFI_AT_OFFSET || fp.value >= 0 || fp.value % word ||
                             fp.value < lowest || fp.value < -UINT8_MAX * word))
        return;
    result->kind = is_from_fp ? RULE_FROM_FP : RULE_FROM_SP;
    result->offset = (uint32_t)row->cfa_offset;
    result->fp_slot = keeps_value(fp) ? 0 : (uint8_t)(-fp.value / word);
}

/* Apart, so that its large frame is on the stack only when it is needed. */
__attribute__((noinline)) static rule derive_rule(frame_address address)
{
    rule result = {.kind = RULE_WALKER, .load = current_load(address)};
    if (result.load == UNKNOWN_LOAD)
        return result;
    /* With no stack to look at, the walker finds only what holds for every frame at this address.
     */
    registers frame = {.pc = address.value};
    register_set(&frame, native_machine.fp, UINT64_MAX);
    walker walk;
    if (!walker_init(&walk, &self_space, &frame, address.is_exact)) {
        result.kind = RULE_INVALID;
    } else if (walk.where.address.is_signal_frame) {
        result.kind = address.is_exact ? RULE_WALKER : RULE_SIGNAL;
    } else if (walk.kind == FRAME_OUTERMOST) {
        result.kind =
            walk.where.address.is_exact == address.is_exact ? RULE_OUTERMOST : RULE_PLANTED;
    } else if (walk.kind == FRAME_WITH_TABLES ||
               (walk.kind == FRAME_WITH_POINTER && !address.is_exact)) {
        result.has_cleanups = walk.rules.entry.has_cleanups;
        condense_row(&walk.rules, address.is_exact, &result);
    }
    return result;
}

rule rule_for(frame_address address)
{
    cache *rules = address.is_exact ? &exact_rules : &return_rules;
    rule known = {.word = cache_get(rules, address.value)};
    if (known.word && (!known.load || known.load == current_load(address)))
        return known;
    known = derive_rule(address);
    if (known.load != UNKNOWN_LOAD)
        cache_put(rules, &process_arena, address.value, known.word);
    return known;
}
