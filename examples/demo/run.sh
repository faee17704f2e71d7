#!/usr/bin/env bash
# Builds shop.c with Duktape at -O2 -g, links cairn-crash, and lets it crash.
set -euo pipefail
source "$(dirname "$0")/../../scripts/build-env.sh"

echo "Compiling Duktape with -O2 -g, unless that is done, and linking it with cairn-crash"
duktape=$(duktape_object -O2 -g)
mkdir -p "$BUILD_DIR/demo"
shop=$BUILD_DIR/demo/shop
compile_with cairn-crash gcc -O2 -g -I"$DUKTAPE_DIR" "$SOURCE_DIR/examples/demo/shop.c" \
    "$duktape" -lm -o "$shop"

printf 'Running %s\n\n' "$shop"
ulimit -S -c 0
status=0
{ "$shop" 2>&3 || status=$?; } 3>&2 2>/dev/null
if ((status != 128 + $(kill -l SEGV))); then
    echo "The program should have died of SIGSEGV, but its exit status is $status" >&2
    exit 1
fi
printf '\nThe program died of SIGSEGV, as it would have without cairn.\n'
