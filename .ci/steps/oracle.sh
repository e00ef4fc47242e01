#!/usr/bin/env bash
# The gallery and the examples have no finding, and the gallery agrees with lavapipe in valid Vulkan.
set -euo pipefail
shopt -s extglob

"$SPVRAY" test --checks all scenes/gallery examples
# Lavapipe lacks the extensions of `pinwheels`.
for job in scenes/gallery/!(pinwheels)/*.toml; do
    echo "$job"
    .ci/validated "$SPVRAY" compare "$job" --device vulkan
done
