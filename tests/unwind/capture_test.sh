#!/bin/bash
# Captures held against glibc's backtrace, which runs on libgcc's unwinder.
source "$(dirname "$0")/../harness/harness.sh"
skip_on musl 'it has no backtrace to compare with'

random_stacks() {
    echo 'void call_from_library(void (*f)(void)) { f(); __asm__ volatile(""); }' >library.c
    "$@" -shared -fPIC library.c -o library.so
    compile_with cairn "$@" -D_GNU_SOURCE "$SUITE_DIR/random_stacks.c" -o program
    succeed ./program ./library.so
}

test_random_stacks_with_frame_pointers() { random_stacks gcc -O0; }
test_random_stacks_from_gcc() { random_stacks gcc -O2; }
test_random_stacks_from_clang() { random_stacks clang -O2; }

test_every_instruction() {
    compile_with cairn gcc -O2 -D_GNU_SOURCE -Wl,-z,lazy "$SUITE_DIR/single_steps.c" -o program
    succeed ./program
}

run_tests "$@"
