/* Linked into the program itself. Its reference keeps libcairn-crash under --as-needed. */
extern const char cairn_crash_anchor;

__attribute__((used, retain)) static const char *const reference = &cairn_crash_anchor;
