#!/bin/bash
# `cairn resolve -e`, beside gimli's addr2line, binutils' and llvm-symbolizer.
source "$(dirname "$0")/../harness/bench.sh"
source "$SOURCE_DIR/tests/layouts/peers.sh"

CRATES=/usr/share/cargo/registry
GIMLI_DIR=$BUILD_DIR/bench/gimli
GIMLI=$GIMLI_DIR/target/release/gimli-addr2line

# The example program of Debian's addr2line crate, built with no network.
build_gimli() {
    local examples=("$CRATES"/addr2line-*/examples/addr2line.rs)
    mkdir -p "$GIMLI_DIR"
    cat >"$GIMLI_DIR/Cargo.toml" <<END
[package]
name = "gimli-addr2line"
version = "0.0.0"
[[bin]]
name = "gimli-addr2line"
path = "${examples[-1]}"
[dependencies]
addr2line = "*"
clap = "3"
fallible-iterator = { version = "*", default-features = false }
gimli = { version = "*", default-features = false }
memmap2 = "*"
object = { version = "*", default-features = false }
typed-arena = "*"
[workspace]
END
    CARGO_HOME=$GIMLI_DIR/home RUSTC=/usr/bin/rustc /usr/bin/cargo build --quiet --release --offline \
        --manifest-path "$GIMLI_DIR/Cargo.toml" --config 'source.crates-io.replace-with="debian"' \
        --config "source.debian.directory='$CRATES'" >&2
}

# race_peers FILE COUNT ROUNDS
race_peers() {
    text_addresses "$1" "$2" >addresses
    race "$3" ours "cairn resolve -e $1 -afi <addresses" gimli "$GIMLI -e $1 -afi <addresses" \
        binutils "addr2line -e $1 -afi <addresses" llvm "${LLVM_ADDR2LINE[*]} -e $1 <addresses"
}

time_rows() {
    row "$1" ms "$(wall_ms ours)" gimli "$(wall_ms gimli)" 2
    row "$1" ms "$(wall_ms ours)" binutils "$(wall_ms binutils)" 0
    row "$1" ms "$(wall_ms ours)" llvm-symbolizer "$(wall_ms llvm)" 0
}

measure_file() {
    local name=$1 file=$2 wrong
    race_peers "$file" 16 10
    time_rows "Resolve 16 addresses of $name"
    race_peers "$file" 100000 3
    time_rows "Resolve 100,000 addresses of $name"
    row "Memory for 100,000 addresses of $name" MB "$(peak_mb ours)" gimli "$(peak_mb gimli)" 1
    wrong=$(disagreements ours.out binutils.out llvm.out | wc -l)
    fact_row "Answers for $name where binutils and LLVM agree" "$wrong of $(<agreed) differ" \
        "none differs" test "$wrong" = 0
}

build_gimli
measure_file python3.11d "$PYTHON"
measure_file "libc's debug file" "$LIBC_DEBUG"
measure_file libstdc++ "$LIBSTDCXX"
