/* What interpose.c tells the recorder. In the static library the two are separate members, so that
 * it can also be linked without --wrap. */
#pragma once

/* Signal-safe. The next hook finds out where the jump has landed. */
void cairn_record_note_jump(void);

/* For after dlclose, as another library may be loaded at the same addresses. */
void cairn_record_note_unload(void);
