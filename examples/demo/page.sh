#!/usr/bin/env bash
# Writes the page of `cairn show` for a recursive Fibonacci, and says where it is.
set -euo pipefail
source "$(dirname "$0")/../../scripts/build-env.sh"

mkdir -p "$BUILD_DIR/demo"
page=$BUILD_DIR/demo/fibonacci.html
printf '\nRunning cairn show examples/show/fibonacci.c\n'
cairn show -o "$page" "$SOURCE_DIR/examples/show/fibonacci.c" </dev/null
printf '\nTo step through that run, open this page in a browser:\n    file://%s\n' "$page"
