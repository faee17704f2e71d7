/* GNU ld script: the anchor keeps the library in a link with --as-needed. */
INPUT(libcairn-crash-anchor.o libcairn-crash.so.1 AS_NEEDED(libcairn.so.1))
