#include "unwind/rule.h"

#include "space/self.h"
#include "unwind/walker.h"

cache return_rules;
static cache exact_rules;

static bool keeps_value(cfi_rule saved)
{
    return saved.kind == CFI_UNSPECIFIED || saved.kind == CFI_SAME_VALUE;
}

static rule condense_row(const frame_rules *rules, bool is_exact)
{
    const int32_t word = sizeof(uintptr_t);
    const cfi_row *row = &rules->row;
    cfi_rule pc = row->registers[rules->entry.return_register];
    cfi_rule fp = row->registers[native_machine.fp];
    bool is_from_fp = row->cfa.value == native_machine.fp;
    if (row->cfa.kind != CFI_IN_REGISTER || (!is_from_fp && row->cfa.value != native_machine.sp) ||
        row->cfa_offset < word || row->cfa_offset > INT32_MAX || pc.kind != CFI_AT_OFFSET ||
        pc.value != -word || row->registers[native_machine.sp].kind != CFI_UNSPECIFIED)
        return rule_of_kind(RULE_WALKER);
    /* Only an epilogue leaves the saved value below the stack pointer. */
    int64_t lowest = is_from_fp || is_exact ? -UINT8_MAX * word : -row->cfa_offset;
    if (!keeps_value(fp) && (fp.kind != CFI_AT_OFFSET || fp.value >= 0 || fp.value % word ||
                             fp.value < lowest || fp.value < -UINT8_MAX * word))
        return rule_of_kind(RULE_WALKER);
    rule depth = keeps_value(fp) ? 1 : (rule)(-fp.value / word);
    return rule_of_kind(is_from_fp ? RULE_FROM_FP : RULE_FROM_SP) | (rule)row->cfa_offset |
           depth << RULE_DEPTH_SHIFT | (keeps_value(fp) ? 0 : RULE_SAVES_FP);
}

/* Apart, so that its large frame is on the stack only when it is needed. */
__attribute__((noinline)) static rule derive_rule(frame_address address)
{
    /* With no stack to look at, the walker finds only what holds for every frame at this address.
     */
    registers frame = {.pc = address.value};
    register_set(&frame, native_machine.fp, UINT64_MAX);
    walker walk;
    if (!walker_init(&walk, &self_space, &frame, address.is_exact))
        return rule_of_kind(RULE_INVALID);
    if (walk.where.address.is_signal_frame)
        return rule_of_kind(address.is_exact ? RULE_WALKER : RULE_SIGNAL);
    if (walk.kind == FRAME_OUTERMOST)
        return rule_of_kind(walk.where.address.is_exact == address.is_exact ? RULE_OUTERMOST
                                                                            : RULE_PLANTED);
    if (walk.kind == FRAME_WITH_TABLES || (walk.kind == FRAME_WITH_POINTER && !address.is_exact))
        return condense_row(&walk.rules, address.is_exact);
    return rule_of_kind(RULE_WALKER);
}

rule rule_for(frame_address address)
{
    cache *rules = address.is_exact ? &exact_rules : &return_rules;
    rule known = cache_get(rules, address.value);
    if (known && (!rule_load(known) || self_load_holds(rule_load(known), lookup_address(address))))
        return known;
    const module *loaded = self_space.module_at(&self_space, lookup_address(address));
    /* Generated code can change unseen. */
    if (!loaded || self_load_number(loaded) > UINT16_MAX)
        return rule_of_kind(RULE_WALKER);
    known = derive_rule(address) | (rule)self_load_number(loaded) << RULE_LOAD_SHIFT;
    cache_put(rules, &process_arena, address.value, known);
    return known;
}
