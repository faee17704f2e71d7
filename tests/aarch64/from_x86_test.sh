#!/usr/bin/env bash
# This machine's command reads AArch64 programs, reports, cores and recordings.
source "$(dirname "$0")/reading.sh"

run_tests "$@"
