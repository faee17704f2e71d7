#include "calls/operand.h"

#include <sys/stat.h>

recording *open_operand(operands given)
{
    if (given.count > 1)
        fail_usage("%s reads one recording, but '%s' is a second", running_command, given.words[1]);
    return recording_open(given.words[0]);
}

output_file *open_output_for(const recording *run, const char *name)
{
    struct stat input, output;
    if (name && fstat(run->fd, &input) == 0 && stat(name, &output) == 0 &&
        input.st_dev == output.st_dev && input.st_ino == output.st_ino)
        fail("%s is the recording itself: name another file with -o", name);
    return output_file_open(name);
}
