#!/usr/bin/env bash
# The examples, the API's documentation, and the build with no C++.
set -euo pipefail

cargo run --example small_tests
cargo run --example render -- "$TOOLS/ball.png"
RUSTDOCFLAGS="--deny warnings" cargo doc --no-deps --lib
cargo clippy --locked --no-default-features -- --deny warnings
