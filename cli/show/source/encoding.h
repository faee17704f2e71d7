/* Text in the user's encoding -> UTF-8. */
#pragma once

#include "base/writer.h"

#include <iconv.h>

/* NULL stands for UTF-8. Ends the command if the name is unknown. */
iconv_t open_encoding(const char *name);

typedef struct conversion {
    size_t used;          /* all but an incomplete character at the end */
    size_t first_invalid; /* SIZE_MAX if none; such bytes become U+FFFD */
} conversion;

conversion convert_text(iconv_t encoding, bytes text, writer *out);
