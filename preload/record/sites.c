#include "sites.h"

#include "events.h"
#include "link.h"
#include "notices.h"
#include "space/self.h"
#include "space/self_memory.h"
#include "unwind/walker.h"

enum { MAX_GUESSED_FRAME = 16 << 20 };

cache sites_by_address;
_Atomic(const site *) recent_sites[RECENT_SITES];
static _Atomic(site *) unloadable_sites;

bool walk_from_hook(walker *walk, const hook_call *call)
{
    registers frame = {.pc = call->pc};
    register_set(&frame, native_machine.sp, call->sp);
    register_set(&frame, native_machine.fp, call->fp);
    return walker_init(walk, &self_space, &frame, false);
}

/* Good enough to nest calls by, but an old copy of the return address can make it too low. */
static uintptr_t guess_cfa(const hook_call *call)
{
    const uintptr_t word = sizeof(uintptr_t);
    for (uintptr_t cfa = call->sp + word;
         cfa - call->sp < MAX_GUESSED_FRAME && self_is_readable(cfa - word, word); cfa += word)
        if (return_address_of_frame(cfa) == call->returns_to)
            return cfa;
    return call->sp + word;
}

measured_frame measure_frame(const hook_call *call)
{
    walker walk;
    uint64_t cfa;
    if (!walk_from_hook(&walk, call) || !walker_cfa(&walk, &cfa) || cfa <= call->sp)
        return (measured_frame){.cfa = guess_cfa(call)};
    const cfi_rule *base = &walk.rules.row.cfa;
    bool has_tables = walk.kind == FRAME_WITH_TABLES;
    bool is_from_sp = base->kind == CFI_IN_REGISTER && base->value == native_machine.sp;
    return (measured_frame){
        .cfa = (uintptr_t)cfa,
        .host = has_tables ? (uintptr_t)(walk.where.module->bias + walk.rules.entry.start) : 0,
        .is_measured = true,
        .may_vary = !is_from_sp && return_address_of_frame((uintptr_t)cfa) == call->returns_to};
}

static uint64_t as_linked(const module *loaded, uintptr_t address)
{
    return loaded ? address - loaded->bias : address;
}

static void publish(site *made)
{
    made->other = (site *)cache_get(&sites_by_address, made->pc);
    while (made->other && !made->other->function)
        made->other = made->other->other;
    cache_put(&sites_by_address, &process_arena, made->pc, (uintptr_t)made);
    *recent_site(made->pc) = made;
    if (!made->load_number)
        return;
    made->next_unloadable = unloadable_sites;
    while (!atomic_compare_exchange_weak(&unloadable_sites, &made->next_unloadable, made)) {
    }
}

const site *add_site(const hook_call *call, const measured_frame *frame, bool is_inlined)
{
    const module *home = self_space.module_at(&self_space, call->function);
    const module *caller = self_space.module_at(&self_space, call->pc - 1);
    site_note note = {.function = as_linked(home, call->function),
                      .hook_return = as_linked(caller, call->pc),
                      .function_module = module_number(home),
                      .hook_module = module_number(caller),
                      .frame_bytes = is_inlined ? 0 : (uint32_t)(frame->cfa - call->sp),
                      .is_inlined = is_inlined,
                      .is_measured = frame->is_measured};
    site *made = arena_alloc(&process_arena, sizeof *made);
    if (!made || !announce_site(&note))
        return NULL;
    *made = (site){.function = call->function,
                   .quick_step = note.number < SHORT_SITE_LIMIT ? note.frame_bytes : 1,
                   .short_entry = note.number << 1 | ENTRY_TAG,
                   .number = note.number,
                   .frame_bytes = note.frame_bytes,
                   .verdict = note.verdict,
                   .may_vary = frame->may_vary && !is_inlined,
                   .host = frame->host,
                   .pc = call->pc,
                   .load_number = caller ? self_load_number(caller) : 0};
    publish(made);
    return made;
}

void cairn_record_note_unload(void)
{
    for (site *each = unloadable_sites; each; each = each->next_unloadable)
        if (each->function && !self_load_holds(each->load_number, each->pc - 1))
            each->function = 0;
}
