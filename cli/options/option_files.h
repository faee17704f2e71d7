/* GNU tools' @FILE, which stands for the words in that file. */
#pragma once

/* Returns the arguments with each such file's words in its place, and updates `count`. Words are
 * separated by white space, which quotes or a backslash keep. A file that cannot be read stays as
 * it is. */
char **expand_option_files(char **arguments, int *count);
