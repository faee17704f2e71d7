# shellcheck shell=bash
# Builds gimli's addr2line, the fastest peer of `cairn resolve -e`.

CRATES=/usr/share/cargo/registry
GIMLI_DIR=$BUILD_DIR/bench/gimli
export GIMLI=$GIMLI_DIR/target/release/gimli-addr2line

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
