#!/usr/bin/env bash
# So do the shared cases. Some of them race, and so have one thread.
set -euo pipefail

.ci/same-frozen 1 "$SHARED"/cases/*/*.amber
