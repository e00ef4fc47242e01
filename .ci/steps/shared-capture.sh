#!/usr/bin/env bash
# The shared cases and renderers, through the capture layer and back.
set -euo pipefail

.ci/round-trip "$SHARED"/cases/rays/*.amber "$TOOLS"/renderers/*/*.toml
