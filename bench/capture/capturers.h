/* The functions that are compared, behind one signature. */
#pragma once

enum { MAX_DEPTH = 1024 };

typedef int capturer(void **addresses, int capacity);

enum { NO_CAPTURE, CAIRN, LIBUNWIND, GLIBC, CHECK_ALL, CAPTURER_COUNT };

/* CHECK_ALL calls the three before it, and ends the program unless their addresses are equal. */
capturer *find_capturer(int which);

/* Time that this thread has run, which other load on the machine disturbs least. */
double thread_time_ns(void);
