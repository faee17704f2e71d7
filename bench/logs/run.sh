#!/usr/bin/env bash
# cairn resolve on a large log with few reports, beside a plain copy of it.
source "$(dirname "$0")/../harness/bench.sh"

mkdir symbols
compile_with cairn gcc -O2 -g "$SOURCE_DIR/tests/logs/traced.c" -o symbols/app
strip -o app symbols/app
run ./app crash 5
awk 'BEGIN {
    for (i = 0; i < 900000; i++)
        printf "Jan  2 09:30:%02d.%06d host nginx[412]: GET /api/v1/items/%d status=200 bytes=%d agent=\"Mozilla/5.0\"\n",
            i % 60, rand() * 1e6, i, rand() * 1e9
}' >requests
for _ in {1..10}; do
    cat requests stderr
done >log

# Both write to a file; cat would have the kernel share the blocks instead.
race 3 ours 'cairn resolve --debug-path symbols log' copy 'dd if=log bs=128K'
expect_count ours.out '^#0 store at ' 10
row 'Resolve a 1 GB log with 10 reports' ms "$(cpu_ms ours)" 'dd, copying it' "$(cpu_ms copy)" 0
row 'The same, memory' MB "$(peak_mb ours)" 'dd, copying it' "$(peak_mb copy)" 0
