/* The text of a report on this process, in steps of the guard: one edition for the report file, and
 * one with colour and source lines if standard error is a terminal. Signal-safe. */
#pragma once

#include "format/report.h"

void editions_begin(const cairn_format *format);
void editions_end(void);

/* Adds a part to each. False if it had to be printed with less. */
typedef void report_part(const printer *to, const report *facts);
bool editions_print(report_part *part, const report *facts);

bool editions_are_json(void);

/* Writes what standard error has not had yet. */
void editions_send_to_stderr(void);
void editions_append_to_file(void);

/* The file's edition so far. */
const char *editions_text(void);
