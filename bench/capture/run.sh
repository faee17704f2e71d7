#!/bin/bash
# Capturing addresses, beside libunwind and glibc.
source "$(dirname "$0")/../harness/bench.sh"

allocations
allocations_dlopen "$BUILD_DIR/lib/libscript_runner.so"
varied_stacks
