/* Measures the processor's counter against the system's clock, which takes a millisecond. */
#pragma once

#include "record/channel.h"

typedef struct calibration {
    recorder_clock clock;
    uint64_t start_ticks;
    uint64_t picoseconds_per_call; /* that recording adds */
} calibration;

calibration calibrate(void);
