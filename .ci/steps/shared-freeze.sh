#!/usr/bin/env bash
# The shared cases run the same when they are frozen. Some of them race, and so have one thread.
set -euo pipefail

.ci/same-frozen 1 "$SHARED"/cases/*/*.amber
