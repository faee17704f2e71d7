/* Threads that have the same stack, brought together for a text report. */
#pragma once

#include "format/report.h"

/* Moves each thread up to the first with its stack, and sets `is_like_previous`. A thread that
 * crashed or shows variables stays alone. Does nothing when memory is exhausted. */
void group_like_threads(report_thread *threads, size_t count);
