#!/usr/bin/env bash
# Throws, try blocks, cairn_caller and the guard, each beside its peer in one program.
source "$(dirname "$0")/../harness/bench.sh"

flags=(-O2 -g -D_GNU_SOURCE -I"$SUITE_DIR/../harness")
g++ "${flags[@]}" -c "$SUITE_DIR/cxx_throws.cpp"
compile_with cairn gcc "${flags[@]}" "$SUITE_DIR"/*.c cxx_throws.o -lbacktrace -lstdc++ -o errors
./errors
