#!/usr/bin/env bash
# The gallery and the examples have no finding, and the gallery agrees with lavapipe in valid Vulkan.
set -euo pipefail

"$SPVRAY" test --checks all scenes/gallery examples
for job in scenes/gallery/*/*.toml; do
    echo "$job"
    .ci/validated "$SPVRAY" compare "$job" --device vulkan
done
