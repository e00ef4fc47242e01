#!/usr/bin/env bash
# The project's jobs run the same when they are frozen.
set -euo pipefail

mapfile -t jobs < <(git ls-files examples fuzz/seeds/keys.toml oracle/tests scenes/gallery tests/scenes tests/release/jobs |
    grep --extended-regexp '\.(toml|amber)$' | grep --invert-match broken.toml)
.ci/same-frozen 2 "${jobs[@]}"
