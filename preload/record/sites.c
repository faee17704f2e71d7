#include "sites.h"

#include "events.h"
#include "link.h"
#include "notices.h"
#include "space/self.h"
#include "space/self_memory.h"
#include "unwind/walker.h"

enum { MAX_GUESSED_FRAME = 16 << 20 };

/* A smaller frame has had room for the hooks' arguments from its start. */
enum { LEAST_PUSHING_FRAME = 32 };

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
    for (uintptr_t slot = 0; slot < MAX_GUESSED_FRAME && self_is_readable(call->sp + slot, word);
         slot += word)
        if (holds_return_address(call, slot))
            return call->sp + slot + word;
    return call->sp + word;
}

static frame_marks find_marks(const hook_call *call, const cfi_row *row, uintptr_t cfa)
{
    cfi_rule saved = row->registers[native_machine.link_register ?: native_machine.return_register];
    uintptr_t slot = cfa + (uintptr_t)saved.value - call->sp;
    bool is_from_sp = row->cfa.kind == CFI_IN_REGISTER && row->cfa.value == native_machine.sp;
    frame_marks marks = {(uint32_t)(call->fp - call->sp), (uint32_t)slot};
    bool may_vary = !is_from_sp && saved.kind == CFI_AT_OFFSET && has_marks(call, marks);
    return may_vary ? marks : (frame_marks){0};
}

measured_frame measure_frame(const hook_call *call)
{
    walker walk;
    uint64_t cfa;
    if (!walk_from_hook(&walk, call) || !walker_cfa(&walk, &cfa) || cfa <= call->sp)
        return (measured_frame){.cfa = guess_cfa(call)};
    bool has_tables = walk.kind == FRAME_WITH_TABLES;
    return (measured_frame){
        .cfa = (uintptr_t)cfa,
        .host = has_tables ? (uintptr_t)(walk.where.module->bias + walk.rules.entry.start) : 0,
        .is_measured = true,
        .marks = find_marks(call, &walk.rules.row, (uintptr_t)cfa)};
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
    uint32_t whole_frame = (uint32_t)(frame->cfa - call->sp);
    uint8_t pushed = whole_frame >= LEAST_PUSHING_FRAME ? PUSHED_BYTES : 0;
    site_note note = {.function = as_linked(home, call->function),
                      .hook_return = as_linked(caller, call->pc),
                      .function_module = module_number(home),
                      .hook_module = module_number(caller),
                      .frame_bytes = is_inlined ? 0 : whole_frame - pushed,
                      .is_inlined = is_inlined,
                      .is_measured = frame->is_measured};
    site *made = arena_alloc(&process_arena, sizeof *made);
    if (!made || !announce_site(&note))
        return NULL;
    *made = (site){.function = call->function,
                   .quick_step = note.number < SHORT_SITE_LIMIT ? note.frame_bytes + pushed : 1,
                   .short_entry = note.number << 1 | ENTRY_TAG,
                   .number = note.number,
                   .frame_bytes = note.frame_bytes,
                   .verdict = note.verdict,
                   .pushed_bytes = pushed,
                   .marks = is_inlined ? (frame_marks){0} : frame->marks,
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
