#!/usr/bin/env bash
# The shared cases and renderers, through the capture layer and back.
set -euo pipefail

python3 "$SHARED/renderers/make.py" "$TOOLS/renderers" --small
.ci/round-trip "$SHARED"/cases/rays/*.amber "$TOOLS"/renderers/*/*.toml
