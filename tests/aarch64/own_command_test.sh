#!/usr/bin/env bash
# The command builds for AArch64, and under qemu-user does all that needs no ptrace.
source "$(dirname "$0")/reading.sh"

cmake --build "$BUILD_DIR" --target cairn_command -j 2 >log || fail "$(<log)"
mkdir bin
cat >bin/cairn <<END
#!/bin/sh
exec qemu-aarch64 -U LD_PRELOAD \\
    -E LD_LIBRARY_PATH=$BUILD_DIR/packages/usr/lib/$MULTIARCH:$BUILD_DIR/packages/lib/$MULTIARCH \\
    $BUILD_DIR/guest/cairn "\$@"
END
chmod +x bin/cairn
PATH=$SCRATCH/bin:$PATH

test_recordings_of_other_processors() {
    succeed cairn report "$SOURCE_DIR/tests/fixtures/recording-1-nesting.rec"
    "$BUILD_DIR/bin/cairn" report "$SOURCE_DIR/tests/fixtures/recording-1-nesting.rec" >expected
    expect_same stdout expected
}

test_show_refuses() {
    run cairn show "$SHOP"
    expect_status 1
    expect_match stderr '^cairn: show runs only on x86-64'
}

run_tests "$@"
