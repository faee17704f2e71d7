/* Crash reports. */
#ifndef CAIRN_CRASH_H
#define CAIRN_CRASH_H

#include <cairn/trace.h>

#endif
