#!/usr/bin/env bash
# The JavaScript, and the programs that read what spvray writes: a browser, a debugger, and report tools.
set -euo pipefail

npm ci --ignore-scripts
npm run lint
CHROMIUM=$(command -v chromium) npm test
(cd editors/vscode && npx vsce package --allow-missing-repository --skip-license --out "$TOOLS/spvray.vsix")

"$SPVRAY" test examples tests/scenes/sign.toml --coverage "$TOOLS/lcov.info"
lcov --rc lcov_branch_coverage=1 --summary "$TOOLS/lcov.info"

python3 -m venv "$TOOLS/python"
"$TOOLS/python/bin/pip" install --quiet check-jsonschema
find benches examples fuzz scenes/gallery tests/scenes tests/release/jobs -name '*.toml' ! -name broken.toml \
    -exec "$TOOLS/python/bin/check-jsonschema" --schemafile docs/job.schema.json {} +
