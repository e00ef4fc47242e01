#!/usr/bin/env bash
# ARM64 Linux under qemu: the engine's own tests, and the bits of the pinned jobs. macOS is only compiled.
set -euo pipefail
# shellcheck source=.ci/cross-tools
source .ci/cross-tools

target=aarch64-unknown-linux-gnu
qemu="qemu-aarch64 -L /usr/aarch64-linux-gnu"
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$qemu
# No program can be captured here, so the layer is tested and not built a second time.
export SPVRAY_BUILDING_LAYER=1
# Naming a test of the root package has its command built too.
cross test $target --package spvray --package=spvray-{accel,interp,job,layer} --lib --test traversal --test machine

printf '#!/bin/sh\nexec %s "%s" "$@"\n' "$qemu" "$TOOLS/cross/$target/cross/spvray" >"$TOOLS/spvray-arm"
chmod +x "$TOOLS/spvray-arm"
hold_to_pins "$TOOLS/spvray-arm" the_frozen_jobs
hold_to_gallery "$TOOLS/spvray-arm"

# glslang would need Apple's headers.
cross check aarch64-apple-darwin --no-default-features
