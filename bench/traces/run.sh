#!/bin/bash
# Resolved traces, beside gcc's libbacktrace, with libc's debug file installed.
source "$(dirname "$0")/../harness/bench.sh"
source "$SUITE_DIR/traced.sh"

build_traced -pie
race_traced
expect_match ours.out '^[mq]sort.c:'
frames=$(wc -l <ours.out)
row "First resolved trace in a new process ($frames frames)" ms "$(best ours 1)" libbacktrace "$(best peer 1)" 3
row "Peak memory of that process" MB "$(peak_mb ours)" libbacktrace "$(peak_mb peer)" 1
row "Later resolved traces, as frames" ns "$(best ours 2)" libbacktrace "$(best peer 2)" 10
