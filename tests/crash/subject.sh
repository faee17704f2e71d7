# shellcheck shell=bash
# What the shell tests of crashes share: the harness, and ways to build subject.c.

source "$(dirname "${BASH_SOURCE[0]}")/../harness/harness.sh"
source "$SOURCE_DIR/tests/harness/frames.sh"
read_markers "$SUITE_DIR/subject.c"

# build_subject OUTPUT FLAG...: with cairn-crash, by $CC or gcc.
build_subject() {
    compile_with cairn-crash "${CC:-gcc}" -D_GNU_SOURCE "$SUITE_DIR/subject.c" -o "$@"
}

build_subject "$SCRATCH/subject" -g -O2
PATH=$SCRATCH:$PATH
