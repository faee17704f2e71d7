/* The table of commands -> what people and shells read about them. */
#pragma once

#include "base/writer.h"
#include "options/command.h"

#define CAIRN_SUMMARY "show the call stack of a C program"

void write_version(writer *out);
void write_overview(writer *out);
void write_command_help(writer *out, const command *owner);

/* As in "-o, --output FILE". Release it with free(). */
char *option_synopsis(const command_option *option);

/* cairn(1), in roff. */
void write_manual(writer *out);

void write_bash_completion(writer *out);
void write_zsh_completion(writer *out);

typedef struct text_line {
    const char *text;
    int size;
} text_line;

/* Takes the next line off `*text`, which may be NULL. False when there is none left. */
bool take_line(const char **text, text_line *line);
