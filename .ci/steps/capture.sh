#!/usr/bin/env bash
# The capture layer: on the gallery, on a client of slangpy, in the tutorial, and with the validation layer.
set -euo pipefail
shopt -s extglob

# Lavapipe lacks the extensions of `pinwheels`.
.ci/round-trip scenes/gallery/!(pinwheels)/*.toml

python=$TOOLS/slangpy
python3 -m venv "$python"
"$python/bin/pip" install --quiet slangpy==0.43.1 numpy --requirement .ci/linters.txt
sources=(tests/capture/slangpy examples/tutorial .ci/tutorial.py)
"$python/bin/ruff" check --no-cache "${sources[@]}"
"$python/bin/ruff" format --no-cache --check --line-length 120 "${sources[@]}"
"$python/bin/mypy" --strict --cache-dir "$python/cache" "${sources[@]}"
"$SPVRAY" check --json --out "$TOOLS/slangpy-captures" -- "$python/bin/python" tests/capture/slangpy/trace.py |
    jq --exit-status '.passed and ([.captures[].comparison.elements] | length == 2 and min >= 4096)'

scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
cp examples/tutorial/* "$scratch"
PATH=$(dirname "$SPVRAY"):$python/bin:$PATH env --chdir "$scratch" python "$PWD/.ci/tutorial.py" "$PWD/docs/tutorial.md"

# The validation layer goes below the capture layer here, and so sees every call that the capture adds.
validation=$TOOLS/validation
# It needs a newer C++ library than the system's.
export LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$validation/lib
export VK_LAYER_PATH=$validation/share/vulkan/explicit_layer.d VK_LAYER_VALIDATE_SYNC=1
export VK_INSTANCE_LAYERS=VK_LAYER_SPVRAY_capture:VK_LAYER_KHRONOS_validation
said=$(VK_LOADER_DEBUG=layer "$SPVRAY" check -- "$SPVRAY" run oracle/tests/scripts/rays.amber --device vulkan 2>&1)
grep --max-count 1 'Inserted device layer "VK_LAYER_KHRONOS_validation"' <<<"$said"
cargo test --workspace --test capture each_legal_case
