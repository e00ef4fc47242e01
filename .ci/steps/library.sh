#!/usr/bin/env bash
# The examples, the API's documentation, the build with no C++, and the library without the command.
set -euo pipefail

cargo build --locked --workspace --examples
examples=$(dirname "$SPVRAY")/examples
"$examples/small_tests"
"$examples/render" "$TOOLS/ball.png"
RUSTDOCFLAGS="--deny warnings" cargo doc --no-deps --lib --package spvray --package spvray-library
cargo clippy --locked --no-default-features -- --deny warnings

dependencies=$(cargo tree --locked --package spvray-library --edges normal,build --prefix none)
if grep --extended-regexp '^(clap|rustyline|indicatif|spvray )' <<<"$dependencies"; then
    echo "spvray-library must not depend on the command, or on these"
    exit 1
fi
