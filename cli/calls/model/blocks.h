/* Reads a recording's blocks, and checks them. */
#pragma once

#include "base/cursor.h"
#include "calls/model/recording.h"

/* False if the file ends first. */
bool read_block_head(const recording *run, uint64_t offset, block_head *head);

/* Lasts until the next call. It is short, and unchecked, if the file ends inside it. */
cursor read_block(recording *run, uint64_t offset, const block_head *head);

_Noreturn void fail_damaged(const recording *run, uint64_t offset, const char *what);

enum { TICK_NS_SHIFT = 32 };

static inline uint64_t ticks_to_ns(const recording *run, uint64_t ticks)
{
    return (uint64_t)((unsigned __int128)ticks * run->tick_ns >> TICK_NS_SHIFT);
}
