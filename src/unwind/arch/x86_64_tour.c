#include "unwind/arch/x86_64_tour.h"

enum { WORD = 8, NUMBER_SHIFT = 48, MAX_FRAME_SIZE = 1 << 28 };

instruction tour_decode(tour *trip, uint64_t address)
{
    if (address < trip->window_start ||
        address - trip->window_start + MAX_INSTRUCTION_SIZE > trip->window_size) {
        space *process = trip->process;
        trip->window_start = address & -(uint64_t)(CODE_WINDOW_SIZE / 2);
        trip->window_size = CODE_WINDOW_SIZE;
        /* The second half may be past the end of the code. */
        while (trip->window_size >= CODE_WINDOW_SIZE / 2 &&
               !process->read(process, trip->window_start, trip->window, trip->window_size))
            trip->window_size -= CODE_WINDOW_SIZE / 2;
    }
    return x86_64_decode(
        bytes_from((bytes){trip->window, trip->window_size}, address - trip->window_start));
}

static stack_place moved(stack_place from, int64_t distance)
{
    int64_t offset = from.offset + distance;
    return offset > -MAX_FRAME_SIZE && offset < MAX_FRAME_SIZE
               ? (stack_place){from.base, (int32_t)offset}
               : (stack_place){SOMEWHERE, 0};
}

/* Its index among the preserved registers, or -1. */
static int preserved_index(int32_t number)
{
    enum { RBX = 3, R12 = 12 };
    return number == RBX ? 0 : number == X86_RBP ? PRESERVED_RBP : number >= R12 ? number - 10 : -1;
}

/* What lay below the new stack pointer is gone. If that comes from the first frame pointer, nothing
 * tells whether a push since then saved the register or passed it as an argument. */
static void set_sp(tour_path *path, stack_place sp)
{
    path->sp = sp;
    for (size_t i = 0; i < PRESERVED_COUNT && sp.base != SOMEWHERE; i++) {
        if (path->saved[i].base == sp.base && path->saved[i].offset < sp.offset)
            path->saved[i].base = NOWHERE;
        if (path->saved[i].base == FROM_SP && sp.base == FROM_FP)
            path->restored[i].base = SOMEWHERE;
    }
}

static void save(tour_path *path, int32_t number, stack_place slot)
{
    int index = preserved_index(number);
    if (index >= 0 && path->saved[index].base == NOWHERE)
        path->saved[index] = slot;
}

/* A store may have saved the register or only spilled it, so only a push is known to be undone. */
static void restore(tour_path *path, int32_t number, stack_place slot)
{
    int index = preserved_index(number);
    if (index == PRESERVED_RBP)
        path->fp.base = SOMEWHERE;
    if (index < 0 || path->saved[index].base == FROM_SP || path->saved[index].base == FROM_FP)
        return;
    path->restored[index] = slot;
    if (slot.base != SOMEWHERE)
        path->saved[index].base = NOWHERE;
}

static void pop(tour_path *path, int32_t number)
{
    restore(path, number, path->sp);
    set_sp(path, moved(path->sp, WORD));
}

static void change_frame(tour_path *path, instruction next)
{
    const stack_place somewhere = {SOMEWHERE, 0};
    switch (next.does) {
    case OP_PUSH:
        path->sp = moved(path->sp, -WORD);
        save(path, next.operand, path->sp);
        break;
    case OP_POP:
        pop(path, next.operand);
        break;
    case OP_STORE:
        save(path, next.operand, somewhere);
        break;
    case OP_LOAD:
        restore(path, next.operand, somewhere);
        break;
    case OP_LEAVE:
        set_sp(path, path->fp);
        pop(path, X86_RBP);
        break;
    case OP_ADD_TO_SP:
    case OP_SP_FROM_FP:
        set_sp(path, moved(next.does == OP_ADD_TO_SP ? path->sp : path->fp, next.operand));
        break;
    case OP_FP_FROM_SP:
        path->fp = moved(path->sp, next.operand);
        break;
    case OP_LOSE_SP:
        path->sp = somewhere;
        break;
    default:
        break;
    }
}

static void execute(tour *trip)
{
    tour_path *path = &trip->path;
    instruction next = trip->next;
    path->address += next.size;
    change_frame(path, next);
    if (next.does == OP_BRANCH && trip->branch_count < MAX_OPEN_BRANCHES) {
        trip->branches[trip->branch_count] = *path;
        trip->branches[trip->branch_count++].address += (uint64_t)next.operand;
    }
    if (next.does == OP_JUMP)
        path->address += (uint64_t)next.operand;
    if (is_call(next) && path->sp.base == FROM_SP && path->sp.offset > path->highest_call)
        path->highest_call = path->sp.offset;
}

/* False if it was visited before. */
static bool visit(tour *trip, uint64_t address)
{
    uint64_t key = address << (64 - NUMBER_SHIFT) >> (64 - NUMBER_SHIFT) | (uint64_t)trip->number
                                                                               << NUMBER_SHIFT;
    size_t i = address % COUNT_OF(trip->visited);
    for (; trip->visited[i] >> NUMBER_SHIFT == trip->number; i = (i + 1) % COUNT_OF(trip->visited))
        if (trip->visited[i] == key)
            return false;
    trip->visited[i] = key;
    return true;
}

void tour_begin(tour *trip, uint64_t address)
{
    if (++trip->number == 0) {
        memset(trip->visited, 0, sizeof trip->visited);
        trip->number = 1;
    }
    trip->branches[0] = (tour_path){
        .address = address, .sp.base = FROM_SP, .fp.base = FROM_FP, .highest_call = NO_CALL};
    trip->branch_count = 1;
    trip->steps_left = MAX_TOUR_STEPS;
    trip->path_is_over = true;
}

bool tour_step(tour *trip)
{
    if (!trip->path_is_over)
        execute(trip);
    if (!trip->steps_left)
        return false;
    trip->steps_left--;
    while (trip->path_is_over || !visit(trip, trip->path.address)) {
        if (!trip->branch_count)
            return false;
        trip->path = trip->branches[--trip->branch_count];
        trip->path_is_over = false;
    }
    trip->next = tour_decode(trip, trip->path.address);
    trip->path_is_over = ends_path(trip->next) && trip->next.does != OP_JUMP;
    return true;
}
