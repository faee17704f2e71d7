/* The offline HTML pages of `show` and `view`: the viewer's code and one JSON value in one file. */
#pragma once

#include "base/writer.h"

typedef enum page_kind { PAGE_SHOW, PAGE_VIEW } page_kind;

/* Ends the command with a message if cairn was built without the viewer, or if `name` holds a file
 * that is not one of cairn's pages. Call it before the long work. */
void check_page_can_be_written(const char *name);

/* The file appears whole or not at all; "-" is standard output. Whatever `title` and the strings
 * in `json`, a writer to memory, hold stays text. */
void write_page(const char *name, page_kind kind, const char *title, writer *json);

/* With $BROWSER or, on a desktop, xdg-open. Does nothing where there is neither, and never waits.
 */
void open_in_browser(const char *name);
