#include "frame_text.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Ends `text` at the mark, and returns what follows it, or NULL. */
static char *cut_at(char *text, const char *mark)
{
    char *found = strstr(text, mark);
    if (!found)
        return NULL;
    *found = '\0';
    return found + strlen(mark);
}

bool read_frame(char *line, cairn_frame *frame)
{
    char *name = line[0] == '#' ? cut_at(line, " ") : NULL;
    if (!name)
        return false;
    *frame = (cairn_frame){.inlined = cut_at(name, " (inlined)") != NULL};
    cut_at(name, " (exact)");
    cut_at(name, " (signal frame)");
    char *file = cut_at(name, " at ");
    if (file) {
        frame->file = file;
        frame->line = (int)strtol(cut_at(file, ":") ?: "", NULL, 10);
    } else {
        frame->module = cut_at(name, " in ");
        cut_at(name, "+0x");
    }
    frame->function = strncmp(name, "0x", 2) == 0 ? NULL : name;
    return true;
}

size_t read_frames(char **text, cairn_frame *frames, size_t capacity)
{
    size_t count = 0;
    while (count < capacity && *text && **text == '#')
        count += read_frame(strsep(text, "\n"), &frames[count]);
    return count;
}

char *text_of(int fd)
{
    static char text[256 * 1024];
    ssize_t size = pread(fd, text, sizeof text - 1, 0);
    text[size > 0 ? size : 0] = '\0';
    return text;
}
