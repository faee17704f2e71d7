/* Decompresses debug data on two cores. The stacks of several threads reach all over the library
 * that they sleep in, and decompressing its debug data is then most of a report's time. */
#pragma once

#include "inspect/space/foreign_space.h"
#include "inspect/thread.h"

void unpack_ahead(foreign_space *foreign, const thread_list *threads);
