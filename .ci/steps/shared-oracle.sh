#!/usr/bin/env bash
# The shared cases, compared with lavapipe.
set -euo pipefail

for job in "$SHARED"/cases/rays/*.amber "$TOOLS"/workloads/*.amber; do
    echo "$job"
    .ci/validated "$SPVRAY" compare "$job" --device vulkan
done

# Here lavapipe breaks the specification.
for job in "$SHARED"/cases/beyond-lavapipe/*.amber; do
    status=0
    report=$("$SPVRAY" compare "$job" --device vulkan --json) || status=$?
    echo "$job"
    jq --exit-status "$status == 1 and .verdicts.mismatch > 0" <<<"$report"
done

# Lavapipe's picture of each renderer passes, and that of each of its mutants fails.
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
for job in "$TOOLS"/renderers/*/job.toml; do
    .ci/validated "$SPVRAY" compare "$job" --device vulkan
done
for mutant in 1 2 3; do
    python3 "$SHARED/renderers/make.py" "$scratch/mutants" --small --define "MUTANT=$mutant"
    for name in pbr pbr-query materials; do
        "$SPVRAY" run "$scratch/mutants/$name/job.toml" --device vulkan --out "$scratch/out" >/dev/null
        status=0
        report=$("$SPVRAY" compare "$TOOLS/renderers/$name/job.toml" --against "$scratch/out" --json) || status=$?
        echo "$name, mutant $mutant"
        jq --exit-status "$status == 1 and .verdicts.mismatch > 0" <<<"$report"
    done
done
