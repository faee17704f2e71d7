#!/usr/bin/env bash
# The page of `cairn view`, in Chromium.
source "$(dirname "$0")/../harness/harness.sh"

node "$@" "$SUITE_DIR/view.js"
