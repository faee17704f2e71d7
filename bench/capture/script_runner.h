/* Runs a script in Duktape, calling a hook on each allocation. */
#pragma once

typedef void script_runner(const char *script, void (*on_allocation)(void));

script_runner run_script;
