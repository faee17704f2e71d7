/* Reads frames back from text in the default style. */
#pragma once

#include <cairn/trace.h>

/* False if the line is no frame. The frame's strings lie in `line`, which is cut up. */
bool read_frame(char *line, cairn_frame *frame);

/* Reads the frames at the start of `*text`, and moves past them. */
size_t read_frames(char **text, cairn_frame *frames, size_t capacity);

/* All that was written to a file, until the next call. */
char *text_of(int fd);
