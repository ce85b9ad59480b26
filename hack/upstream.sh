#!/usr/bin/env bash
# Writes the bundle for kubernetes/kubernetes to _output/upstream. See docs/dev/upstream.md.
set -euo pipefail
cd "$(dirname "$0")/.."
source hack/upstream/lib.sh

if (($#)); then
	echo "hack/upstream.sh takes no arguments" >&2
	exit 2
fi

# The bundle gets its name only once every check has passed.
bundle=_output/upstream
draft=_output/.upstream-draft
rm -rf "$bundle" "$draft"

echo "Writing and checking the patch series"
hack/upstream/series.sh "$tree" --generate
hack/upstream/check.sh "$tree"
in_tree git format-patch --quiet --no-signature --zero-commit --output-directory "$PWD/$draft/patches" release
mkdir "$draft/parts"
for part in "${parts[@]}"; do
	cp "$part/description.md" "$draft/parts/${part##*/}.md"
done

# The reports need a whole cluster, which is not worth building for the patches of another minor.
if [[ -z ${TRUESCALE_MINOR:-} ]]; then
	echo "Reproducing the bug reports"
	go run ./hack/upstream/reproduce hack/upstream/bugs "$draft/bugs"
fi

cp -R hack/upstream/proposals hack/upstream/pull-request.md "$draft"
cp docs/dev/upstream.md "$draft/README.md"
mv "$draft" "$bundle"
echo "The bundle is in $bundle. Read its README.md before you submit any of it."
