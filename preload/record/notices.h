/* What interpose.c tells the recorder. In the static library the two are separate members, so that
 * it can also be linked without --wrap. */
#pragma once

/* For before longjmp to this jmp_buf. Signal-safe. */
void cairn_record_note_jump(const void *context);

/* For after dlclose, as another library may be loaded at the same addresses. */
void cairn_record_note_unload(void);
