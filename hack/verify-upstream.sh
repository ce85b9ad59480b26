#!/usr/bin/env bash
# Fails if staging/ could not go upstream as it is. "make upstream" also compiles and tests it there.
set -euo pipefail
cd "$(dirname "$0")/.."

series=$(mktemp -d)
trap 'rm -rf "$series"' EXIT
hack/upstream/series.sh "$series"
hack/upstream/check.sh "$series"
