#!/usr/bin/env bash
# The page of `cairn show`, in Chromium.
source "$(dirname "$0")/../harness/harness.sh"

node "$@" "$SUITE_DIR/show.js"
