/* All of cairn's interface. */
#ifndef CAIRN_H
#define CAIRN_H

#include <cairn/crash.h>
#include <cairn/error.h>
#include <cairn/log.h>
#include <cairn/trace.h>

#endif
