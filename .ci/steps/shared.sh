#!/usr/bin/env bash
# The shared cases, on the CPU.
set -euo pipefail

"$SPVRAY" test --checks all "$SHARED"/{cases/rays,cases/beyond-lavapipe,modules} "$SHARED"/cases/faults/*.good.amber
"$SPVRAY" test "$TOOLS/workloads"
cargo test --workspace --test cli -- --ignored modules::

for fault in "$SHARED"/cases/faults/*.bad.amber; do
    status=0
    said=$("$SPVRAY" run "$fault" --checks all 2>&1) || status=$?
    if ((status != 3)) || [[ $said != *"<- here"* ]]; then
        echo "$fault must exit with 3 and show its marked line, but exits with $status and says: $said"
        exit 1
    fi
done

listed=$(grep -v -e '^#' -e '^$' .ci/conformance-findings.txt)
cd "$SHARED/conformance"
"$SPVRAY" test amber cts --checks off | tail -n 1
found=$("$SPVRAY" test amber cts --checks all --json) || true
jq -r '.jobs[] | select(.passed | not) | [.path] + ([.findings[]?.kind] | unique) + .failures | join(" ")' <<<"$found" |
    diff <(echo "$listed") -
