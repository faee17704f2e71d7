/* Gives each function the shortest label that tells it from the others. */
#pragma once

#include "calls/model/recording.h"

void label_functions(recording *run);
