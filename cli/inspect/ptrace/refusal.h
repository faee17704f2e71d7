/* Says why the kernel refused to let a process be traced. */
#pragma once

/* Ends the command with the cause and remedy for an errno of seizing process `pid`. */
_Noreturn void fail_to_trace(int pid, const char *name, int error);
