/* Decompresses all of a binary's debug data at once, on two cores. That is quicker than doing so on
 * demand, if addresses from all over it will be asked for. */
#pragma once

#include "binary/binary.h"

void unpack_debug_data(binary *program);
