/* All that is known while a program is being recorded. Private to this folder. */
#pragma once

#include "show/stepper/stepper.h"
#include "show/subject/subject.h"

enum { MAX_SAVED_SLOTS = 10 };

typedef enum frame_phase { PHASE_CALLED, PHASE_RUNNING, PHASE_RETURNING } frame_phase;

/* What a prologue stored that is no variable. */
typedef struct saved_slot {
    int32_t offset;
    uint8_t role, register_number;
} saved_slot;

/* A call of one of the user's functions that has not ended. */
typedef struct live_frame {
    user_function *function;
    uint64_t base, low; /* `low` is where its slots end now */
    uint32_t call, layout;
    frame_phase phase;
    const code_point *line; /* where its current line began */
    registers registers;    /* at its last stop */
    bool awaits_back_step;
    bool is_in_unseen_call; /* of a library, made while the program ran free */
    saved_slot saved[MAX_SAVED_SLOTS];
    size_t saved_count;
    struct library_call *library; /* the one that it is in, or NULL */
} live_frame;

/* A word that has been stored since the last step. */
typedef struct stored_word {
    uint64_t address;
    uint32_t copy_of; /* the value that it was copied from, or UNASSIGNED_VALUE */
} stored_word;

typedef struct session {
    space visible; /* the memory that may be shown; what is not assigned reads as zero */
    const show_settings *settings;
    history *run;
    subject program;
    value_reader *values;
    shadow bits;
    shadow unwatched; /* the locals of calls that began while the program ran free */
    lookahead ahead;
    LIST_OF(live_frame) frames;     /* outermost first */
    LIST_OF(address_range) changed; /* since the last step */
    LIST_OF(stored_word) stored;
    void *blocks;                 /* a tsearch tree of the newest block at each address */
    cache library_functions;      /* by address */
    const char *signal_delivered; /* for the call of its handler */
    uint32_t progress;            /* counts steps, also those before `--from` */
    bool is_recording, is_running_free;
    arena scratch; /* until the next stop */
} session;

static inline live_frame *top_frame(const session *now)
{
    return now->frames.count ? &now->frames.items[now->frames.count - 1] : NULL;
}

static inline history_call *call_of(const session *now, const live_frame *frame)
{
    return &now->run->calls.items[frame->call];
}

static inline space *process_of(session *now)
{
    return space_of(&now->program);
}

static inline const registers *registers_of(const session *now)
{
    return &now->program.thread.registers;
}

static inline const machine *machine_of(const session *now)
{
    return now->run->machine;
}

static inline uint64_t frame_end(const live_frame *frame)
{
    return frame->base + frame->function->pushed_size;
}

static inline void note_change(session *now, uint64_t address, uint64_t size)
{
    if (now->is_recording && size)
        LIST_ADD(now->changed, (address_range){address, address + size});
}

/* The program has written there. */
static inline void note_write(session *now, uint64_t address, uint64_t size)
{
    mark_assigned(&now->unwatched, address, size);
    note_change(now, address, size);
}

static inline bool is_unwatched(const session *now, uint64_t address, size_t size)
{
    uint64_t bits = 0;
    shadow_read(&now->unwatched, address, &bits, size < sizeof bits ? size : sizeof bits);
    return bits;
}
