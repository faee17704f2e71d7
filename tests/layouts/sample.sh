# shellcheck shell=bash
# The sample program, which the tests of this suite build in every layout.
source "$(dirname "${BASH_SOURCE[0]}")/../harness/harness.sh"
source "$SUITE_DIR/../harness/frames.sh"
source "$SUITE_DIR/peers.sh"

PROGRAMS=$SUITE_DIR/programs
WITH_LINES='report < [area] < [volume] < measure < build < main'
NAMES_ONLY='report@- < measure@- < build@- < main@-'
NO_NAMES='? < ? < ? < ?'
export NAMES_ONLY NO_NAMES
read_markers "$PROGRAMS"/{main.c,shapes.c,shapes.h}

# build_sample COMPILER FLAG...: makes ./app, by way of main.o and shapes.o.
build_sample() {
    "$@" -c -I"$SOURCE_DIR/include" "$PROGRAMS"/{main,shapes}.c
    compile_with cairn "$@" main.o shapes.o -o app
}

# Moves app's debug data to app.debug, with no link between them.
split_off() {
    objcopy --only-keep-debug "$@" app app.debug
    strip app
}

# expect_trace [FRAMES [PROGRAM]]
expect_trace() {
    succeed "${2:-./app}"
    expect_frames stdout "${1:-$WITH_LINES}"
}

# answers FILE: what `cairn resolve -e` says about the code, of which a sanitizer may add much.
answers() {
    text_addresses "$1" 0 | tail -n 2000 | cairn resolve -e "$1" -afi
}

expect_section() {
    readelf -SW "$1" >sections 2>/dev/null
    expect_match sections "$2"
}
