#!/usr/bin/env bash
# run.sh [TOPIC]: runs the benchmarks, or one topic of them, and prints their table.
set -euo pipefail

here=$(dirname "$0")
rows=$(mktemp)
trap 'rm -f "$rows"' EXIT
result=0
for script in "$here"/${1:-*}/run.sh; do
    echo "Running $script" >&2
    bash "$script" >>"$rows" || result=1
done
awk -f "$here/harness/table.awk" "$rows"
exit "$result"
