/* The slots of a frame that have a name: arguments, locals and what the prologue saved. */
#pragma once

#include "show/stepper/session.h"

typedef LIST_OF(frame_slot) slot_list;

/* Offsets are from the frame's base. */
typedef struct frame_labels {
    int64_t sp;
    slot_list in_memory; /* highest first */
    slot_list in_registers;
} frame_labels;

/* Replaces the content of `labels`. Unless `is_exact`, the pc is a return address. */
void label_frame(frame_labels *labels, session *now, live_frame *frame, bool is_exact);

/* The variables in sight at the frame's registers. They last until the next stop. */
variable_list variables_of(session *now, const live_frame *frame, bool is_exact);

/* Remembers what the prologue is about to save. */
void note_saved_slots(session *now, live_frame *frame);
