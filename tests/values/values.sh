# shellcheck shell=bash
# What the tests of values share.
source "$(dirname "${BASH_SOURCE[0]}")/../harness/harness.sh"

# for_builds COMMAND 'COMPILER FLAG...'...: runs the command, followed by each build's words, as a case.
for_builds() {
    local build
    for build in "${@:2}"; do
        # shellcheck disable=SC2086 # the words of a command
        run_case "$1: $build" $1 $build
    done
}
