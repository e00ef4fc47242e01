#!/usr/bin/env bash
# The wheel, installed in a fresh environment outside the checkout: its lints, its types and its tests.
set -euo pipefail

scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
python3 -m venv "$scratch/env"
bin=$scratch/env/bin
"$bin/pip" install --quiet maturin pytest pytest-timeout --requirement .ci/linters.txt
# The engine is optimised in this profile too, and has been built already.
"$bin/maturin" build --quiet --manifest-path python/Cargo.toml --profile dev --strip --out "$scratch"
"$bin/pip" install --quiet "$(echo "$scratch"/spvray-*-abi3-*.whl)[cluster]"

project=$PWD
settings=$project/python/pyproject.toml
"$bin/ruff" format --no-cache --check python
"$bin/ruff" check --no-cache python
cd "$scratch"
"$bin/mypy" --config-file "$settings" --package spvray
"$bin/mypy" --config-file "$settings" "$project/python/benches"
"$bin/stubtest" --mypy-config-file "$settings" spvray._native
if [[ -d $TOOLS/renderers ]]; then
    export SPVRAY_MORE_JOBS=$TOOLS/renderers
fi
# One test runs an endless shader, and must not hold CI if it cannot stop it.
PYTHONDONTWRITEBYTECODE=1 "$bin/pytest" --quiet -p no:cacheprovider --timeout 900 --timeout-method thread "$project/python/tests"
