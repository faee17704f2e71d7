/* Time for the reporter's deadlines and waits. Signal-safe. */
#pragma once

#include <stdint.h>

int64_t monotonic_ms(void);
void sleep_ms(int milliseconds);
