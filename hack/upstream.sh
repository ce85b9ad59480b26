#!/usr/bin/env bash
# Writes the bundle for kubernetes/kubernetes to _output/upstream. See docs/upstream.md.
set -euo pipefail
cd "$(dirname "$0")/.."

if (($#)); then
	echo "hack/upstream.sh takes no arguments" >&2
	exit 2
fi

# The bundle gets its name only once every check has passed.
bundle=_output/upstream
draft=_output/.upstream-draft
rm -rf "$bundle" "$draft"

echo "Writing and checking the patch series"
hack/upstream/series.sh "$draft/patches"
hack/upstream/check.sh "$draft/patches" --test

echo "Reproducing the bug reports"
go run ./hack/upstream/reproduce hack/upstream/bugs "$draft/bugs"

cp -R hack/upstream/proposals hack/upstream/pull-request.md "$draft"
cp docs/upstream.md "$draft/README.md"
mv "$draft" "$bundle"
echo "The bundle is in $bundle. Read its README.md before you submit any of it."
