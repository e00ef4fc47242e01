#!/usr/bin/env bash
# The release workflow, and the one that the manual gives to users.
set -euo pipefail

actionlint .github/workflows/*.yml
# shellcheck disable=SC2016
sed --quiet '/^```yaml/,/^```$/{/^```/!p}' docs/testing.md | actionlint -
