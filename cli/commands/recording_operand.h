/* The files of a command that reads one recording. */
#pragma once

#include "calls/model/recording.h"
#include "io/message.h"
#include "io/output.h"
#include "options/command.h"

recording *open_operand(operands given);

/* As output_file_open, but it refuses to replace the recording. */
output_file *open_output_for(const recording *run, const char *name);
