#!/usr/bin/env bash
# Fails if "go mod tidy" would change a module.
set -euo pipefail
cd "$(dirname "$0")/.."

failed=0
for module in $(hack/modules.sh) ./hack/tools; do
	if ! go -C "$module" mod tidy -diff; then
		echo "$module is not tidy: run \"go -C $module mod tidy\"" >&2
		failed=1
	fi
done
exit "$failed"
