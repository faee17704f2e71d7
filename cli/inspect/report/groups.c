#include "inspect/report/groups.h"

#include "base/sort.h"

typedef struct ranked_thread {
    uint64_t first_like_it;
    report_thread thread;
} ranked_thread;

/* An address is resolved once, so equal frames are the same object. */
static bytes stack_of(const report_thread *thread)
{
    return (bytes){(const uint8_t *)thread->trace.frames, thread->trace.count * sizeof(void *)};
}

static size_t first_like(const report_thread *threads, size_t index, cache *firsts, arena *memory)
{
    const report_thread *thread = &threads[index];
    if (thread->crashed || thread->details.has_variables || !thread->trace.count)
        return index;
    uintptr_t key = (uintptr_t)bytes_hash(stack_of(thread), thread->trace.end) | 1;
    const report_thread *first = (const report_thread *)cache_get(firsts, key);
    if (first && bytes_equal(stack_of(first), stack_of(thread)))
        return (size_t)(first - threads);
    cache_put(firsts, memory, key, (uintptr_t)thread);
    return index;
}

void group_like_threads(report_thread *threads, size_t count)
{
    arena memory = {};
    cache firsts = {};
    ranked_thread *ranked = arena_array(&memory, count, sizeof *ranked);
    for (size_t i = 0; ranked && i < count; i++)
        ranked[i] = (ranked_thread){first_like(threads, i, &firsts, &memory), threads[i]};
    bool is_sorted = ranked && sort_by_key(ranked, count, sizeof *ranked);
    for (size_t i = 0; is_sorted && i < count; i++) {
        threads[i] = ranked[i].thread;
        threads[i].is_like_previous = i && ranked[i].first_like_it == ranked[i - 1].first_like_it;
    }
    arena_deinit(&memory);
}
