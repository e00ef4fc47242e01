#!/usr/bin/env bash
# Slang, through the real slangc.
set -euo pipefail

scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
cat >"$scratch/slangc" <<SCRIPT
#!/bin/sh
echo >>"$scratch/calls"
exec "$(command -v slangc)" "\$@"
SCRIPT
chmod +x "$scratch/slangc"

cd tests/slang
PATH=$scratch:$PATH "$SPVRAY" test --checks all scale.toml
echo "The file is compiled once."
test "$(wc --lines <"$scratch/calls")" = 1
"$SPVRAY" compare scale.toml --device vulkan

printf '%s\n' 'break weighed' continue backtrace 'print push.stages[1].weight' |
    "$SPVRAY" debug scale.toml --at 0,0 --dispatch 0 --json |
    jq --exit-status '.commands | (.[2].output | test("#0 +weighed") and test("#1 +weigh ")) and (.[3].output | test("= 3"))'
