#!/usr/bin/env bash
# The shared bug reports, each a small script.
set -euo pipefail

PATH=$(dirname "$SPVRAY"):$PATH VK_LAYER_PATH=$TOOLS/validation/share/vulkan/explicit_layer.d \
    "$SHARED/reports/run" "$SHARED"/reports/*/
