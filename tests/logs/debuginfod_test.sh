#!/usr/bin/env bash
# Fetching from Debian's debuginfod, which the test starts.
source "$(dirname "$0")/logs.sh"

ship served gcc -O2 -rdynamic "$SUITE_DIR/traced.c"
app=$SCRATCH/served/shipped/app
build_id=$(readelf -n "$app" | sed -n 's/.*Build ID: //p')
trace_of "$app" print 1 >"$SCRATCH/raw"
trace_of "$SCRATCH/served/full/app" print 1 >"$SCRATCH/expected"
unset "${!DEBUGINFOD_@}" http_proxy HTTP_PROXY all_proxy ALL_PROXY
export HOME=$SCRATCH

has_indexed() {
    grep -q 'started http server' server.log &&
        curl -sf -o /dev/null "http://127.0.0.1:$port/buildid/$build_id/debuginfo"
}

is_up_or_gone() {
    has_indexed || ! kill -0 "$server" 2>/dev/null
}

# debuginfod cannot pick a port itself, and ends if its port is taken.
start_server() {
    gcc -D_GNU_SOURCE -shared -fPIC "$SUITE_DIR/loopback_only.c" -o loopback_only.so
    for _ in 1 2 3 4 5; do
        port=$((20000 + RANDOM % 10000))
        LD_PRELOAD=$PWD/loopback_only.so \
            debuginfod -p "$port" -d :memory: -c 1 -F "$SCRATCH/served/symbols" 2>server.log &
        server=$!
        wait_until is_up_or_gone
        ! has_indexed || return 0
    done
    fail "debuginfod did not start: $(<server.log)"
}

test_files_are_fetched_and_then_cached() {
    local port server
    export XDG_CACHE_HOME=$PWD/cache
    start_server
    succeed cairn resolve "$SCRATCH/raw"
    expect_same stdout "$SCRATCH/raw"

    export DEBUGINFOD_URLS=http://127.0.0.1:$port
    succeed "$app" print 1
    expect_no_match stderr descend # the library stays off the network
    succeed cairn resolve "$SCRATCH/raw"
    expect_same stdout "$SCRATCH/expected"
    XDG_CACHE_HOME=$PWD/other succeed cairn resolve --explain "$app"
    expect_match stdout "used .*/other/.*$build_id"

    succeed env LD_DEBUG=libs cairn resolve --explain "$SCRATCH/served/full/app"
    expect_no_match stderr libdebuginfod
    sed "s/$build_id/${build_id}00/" "$SCRATCH/raw" >unknown
    succeed cairn resolve unknown
    expect_same stdout unknown
    expect_no_match stderr 'cannot fetch'
    DEBUGINFOD_CACHE_PATH=$PWD/unknown/cache succeed cairn resolve "$SCRATCH/raw"
    expect_count stderr "^cairn: cannot fetch from $DEBUGINFOD_URLS: " 1

    kill "$server"
    wait "$server" || true
    unset DEBUGINFOD_URLS
    succeed "$app" print 1
    expect_same <(steady stderr) <(steady "$SCRATCH/expected")
}

run_tests "$@"
