/* The inner loop of a capture: frames whose cached rules need only three registers. */
#pragma once

#include "unwind/capture.h"
#include "unwind/rule.h"

/* Adds frames from `at` on. Returns true if that ended the walk. Else leaves `at` on the first
 * frame that it did not add, or the last one taken back if it could not step from there. */
bool quick_walk(capture *stack, call_site *at);

/* Moves `at` to its caller, if the rule and the stack allow that. */
bool quick_step(call_site *at, rule frame);
