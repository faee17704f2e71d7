/* Works out a frame's rules from its function's instructions, for code without tables, such as all
 * of musl. It follows them from the pc to a return or, if there is none, from the function's start
 * to the pc. What comes after a call that never returns is other code, so neither way passes one.
 */
#include "base/pages.h"
#include "unwind/arch/x86.h"
#include "unwind/arch/x86_64_tour.h"

enum { WORD = 8, CALL_ALIGNMENT = 16, DWARF_RBP = 6, DWARF_RSP = 7, DWARF_RIP = 16 };
/* Decoding that starts within an instruction falls into step after a few. */
enum { SEARCH_STEP = 1024, RUN_UP = 128, MAX_SEARCH = 16 * 1024, MAX_CALLEES = 400 };

typedef struct inquiry {
    uint64_t floor, pc;
    size_t callees_left;
    uint16_t starts[SEARCH_STEP];
    tour own, callee;
} inquiry;

/* A jump through a slot of the GOT is a tail call. Having passed the end of one function, a path
 * would leave the next with the stack pointer that it had at its last call. */
static bool leaves_function(const tour *trip)
{
    const tour_path *path = &trip->path;
    if (trip->next.does != OP_RETURN && trip->next.does != OP_JUMP_BY_SLOT)
        return false;
    if (path->sp.base == FROM_FP)
        return path->sp.offset == WORD;
    return path->sp.base == FROM_SP && path->sp.offset >= 0 && path->sp.offset > path->highest_call;
}

static uint64_t slot_content(space *process, uint64_t slot)
{
    uint64_t address = 0;
    return process->read(process, slot, &address, sizeof address) ? address : 0;
}

static uint64_t past_stub(tour *trip, uint64_t function)
{
    static const char endbr64[] = "\xf3\x0f\x1e\xfa";
    uint64_t address = function + (X86_HAS_CODE(trip->process, function, endbr64) ? 4 : 0);
    instruction first = tour_decode(trip, address);
    return first.does == OP_JUMP_BY_SLOT
               ? slot_content(trip->process, address + first.size + (uint64_t)first.operand)
               : function;
}

/* `end` is the address after the call. */
static bool call_can_return(inquiry *job, instruction call, uint64_t end)
{
    if (call.does == OP_CALL_COMPUTED)
        return true;
    if (!job->callees_left)
        return false;
    job->callees_left--;
    tour *trip = &job->callee;
    uint64_t target = end + (uint64_t)call.operand;
    target = call.does == OP_CALL ? past_stub(trip, target) : slot_content(trip->process, target);
    for (tour_begin(trip, target); tour_step(trip);) {
        const tour_path *path = &trip->path;
        bool is_switch = trip->next.does == OP_JUMP_COMPUTED && path->highest_call == NO_CALL;
        if (path->sp.base == FROM_SP && (is_switch || (leaves_function(trip) && !path->sp.offset)))
            return true;
    }
    return false;
}

static void stop_at_call(inquiry *job, bool passes_returning_calls)
{
    tour *trip = &job->own;
    if (is_call(trip->next))
        trip->path_is_over =
            !passes_returning_calls ||
            !call_can_return(job, trip->next, trip->path.address + trip->next.size);
}

/* The CFA is at `cfa`, which is `distance` above the register `base`. */
static void make_row(cfi_row *row, uint8_t base, int32_t distance, stack_place cfa,
                     const stack_place slots[PRESERVED_COUNT])
{
    static const uint8_t columns[PRESERVED_COUNT] = {3, DWARF_RBP, 12, 13, 14, 15};
    *row = (cfi_row){.cfa = {CFI_IN_REGISTER, base}, .cfa_offset = distance};
    row->registers[DWARF_RIP] = (cfi_rule){CFI_AT_OFFSET, -WORD};
    for (size_t i = 0; i < PRESERVED_COUNT; i++)
        row->registers[columns[i]] =
            slots[i].base == cfa.base
                ? (cfi_rule){CFI_AT_OFFSET, slots[i].offset - cfa.offset}
                : (cfi_rule){slots[i].base == NOWHERE ? CFI_SAME_VALUE : CFI_UNDEFINED, 0};
}

/* Begins at the pc, or at the call that it follows. */
static bool follow_to_return(inquiry *job, bool is_exact, bool passes_calls, cfi_row *row)
{
    tour *trip = &job->own;
    tour_begin(trip, job->pc);
    if (!is_exact)
        trip->branches[0].highest_call = 0;
    while (tour_step(trip)) {
        if (leaves_function(trip)) {
            stack_place cfa = {trip->path.sp.base, trip->path.sp.offset + WORD};
            make_row(row, cfa.base == FROM_SP ? DWARF_RSP : DWARF_RBP, cfa.offset, cfa,
                     trip->path.restored);
            return true;
        }
        stop_at_call(job, passes_calls);
    }
    return false;
}

static bool last_call_can_return(inquiry *job)
{
    for (uint8_t size = 5; size <= 6; size++) {
        instruction call = tour_decode(&job->own, job->pc - size);
        if (call.size == size && (call.does == OP_CALL || call.does == OP_CALL_BY_SLOT))
            return call_can_return(job, call, job->pc);
    }
    return true;
}

/* Whether the tour cannot have begun with the return address on top of the stack. */
static bool contradicts_start(const tour *trip)
{
    stack_place sp = trip->path.sp;
    if (sp.base != FROM_SP)
        return sp.base == FROM_FP;
    return sp.offset > 0 || (sp.offset < 0 && trip->next.does == OP_RETURN);
}

/* A return shows that, and a call suggests it: the ABI has the stack aligned at calls, and one word
 * off that where a function starts. */
static bool looks_like_start(inquiry *job, uint64_t address)
{
    tour *trip = &job->own;
    for (tour_begin(trip, address); tour_step(trip) && !contradicts_start(trip);) {
        stack_place sp = trip->path.sp;
        bool is_aligned_call = is_call(trip->next) && -sp.offset % CALL_ALIGNMENT == WORD;
        if (sp.base == FROM_SP && (is_aligned_call || trip->next.does == OP_RETURN))
            return true;
        stop_at_call(job, false);
    }
    return false;
}

/* Where there is a frame pointer, the stack pointer may depend on the path. */
static bool row_on_arrival(const tour_path *path, cfi_row *row)
{
    stack_place record = path->saved[PRESERVED_RBP];
    bool has_frame_pointer =
        record.base == FROM_SP && path->fp.base == FROM_SP && path->fp.offset == record.offset;
    stack_place anchor = has_frame_pointer ? path->fp : path->sp;
    if (anchor.base != FROM_SP || anchor.offset > 0)
        return false;
    make_row(row, has_frame_pointer ? DWARF_RBP : DWARF_RSP, WORD - anchor.offset,
             (stack_place){FROM_SP, WORD}, path->saved);
    return true;
}

static bool follow_to_pc(inquiry *job, uint64_t start, bool is_exact, cfi_row *row)
{
    tour *trip = &job->own;
    bool has_arrived = false;
    for (tour_begin(trip, start); tour_step(trip);) {
        uint64_t address = trip->path.address;
        if (contradicts_start(trip))
            return false;
        if (is_exact ? address == job->pc
                     : is_call(trip->next) && address + trip->next.size == job->pc)
            has_arrived = row_on_arrival(&trip->path, row);
        stop_at_call(job, true);
        /* A far jump is a tail call, to a function that has a start of its own. */
        trip->path_is_over |= address + MAX_SEARCH < start || address > start + MAX_SEARCH;
    }
    return has_arrived;
}

/* Lists the addresses in [low, high) at which a function could start, as offsets from `low`. */
static size_t list_starts(inquiry *job, uint64_t low, uint64_t high)
{
    size_t count = 0;
    uint64_t address = low - job->floor > RUN_UP ? low - RUN_UP : job->floor;
    for (bool follows_end = address == job->floor; address < high;) {
        instruction next = tour_decode(&job->own, address);
        if (next.does != OP_PADDING) {
            if (follows_end && address >= low)
                job->starts[count++] = (uint16_t)(address - low);
            follows_end = ends_path(next) || is_call(next);
        }
        address += next.size;
    }
    return count;
}

static bool follow_from_start(inquiry *job, bool is_exact, cfi_row *row)
{
    for (uint64_t high = job->pc + is_exact, low; high > job->floor; high = low) {
        low = high - job->floor > SEARCH_STEP ? high - SEARCH_STEP : job->floor;
        for (size_t i = list_starts(job, low, high); i-- > 0;) {
            uint64_t start = low + job->starts[i];
            if (looks_like_start(job, start) && follow_to_pc(job, start, is_exact, row))
                return true;
        }
    }
    return false;
}

/* musl's _start, and its clone in the new thread. Both clear the frame pointer, then call. */
static bool is_outermost(space *process, uint64_t pc)
{
    enum { START_SIZE = 22, CLONE_SIZE = 6 };
    return X86_HAS_CODE(process, pc - START_SIZE, "\x48\x31\xed\x48\x89\xe7\x48\x8d\x35") ||
           X86_HAS_CODE(process, pc - CLONE_SIZE, "\x31\xed\x5f\x41\xff\xd1");
}

bool x86_64_row_from_code(space *process, uint64_t floor, uint64_t pc, bool is_exact, cfi_row *row)
{
    if (!is_exact && is_outermost(process, pc)) {
        *row = (cfi_row){.registers[DWARF_RIP].kind = CFI_UNDEFINED};
        return true;
    }
    inquiry *job = pages_alloc(sizeof *job);
    if (!job)
        return false;
    job->own.process = job->callee.process = process;
    job->floor = pc - floor > MAX_SEARCH ? pc - MAX_SEARCH : floor;
    job->pc = pc;
    job->callees_left = MAX_CALLEES;
    bool is_found =
        (is_exact || last_call_can_return(job)) &&
        (follow_to_return(job, is_exact, false, row) || follow_to_return(job, is_exact, true, row));
    job->callees_left = MAX_CALLEES;
    is_found = is_found || follow_from_start(job, is_exact, row);
    pages_free(job, sizeof *job);
    return is_found;
}
