#!/usr/bin/env bash
# The shared cases, compared with lavapipe.
set -euo pipefail

for job in "$SHARED"/cases/rays/*.amber "$TOOLS"/workloads/*.amber; do
    echo "$job"
    "$SPVRAY" compare "$job" --device vulkan
done

# Here lavapipe breaks the specification.
for job in "$SHARED"/cases/beyond-lavapipe/*.amber; do
    status=0
    report=$("$SPVRAY" compare "$job" --device vulkan --json) || status=$?
    echo "$job"
    jq --exit-status "$status == 1 and .verdicts.mismatch > 0" <<<"$report"
done
