/* A temporary folder, which is removed when this process calls exit. */
#pragma once

/* Makes it on first use, in $TMPDIR. */
const char *scratch_folder(void);
