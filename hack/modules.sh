#!/usr/bin/env bash
# Prints the folder of each Go module that holds our code, relative to the root, one a line.
set -euo pipefail
cd "$(dirname "$0")/.."

find . \( -name '_*' -o -name '.?*' -o -name testdata -o -path ./hack/tools -o -path ./hack/minors \) -prune -o -name go.mod -print |
	sed 's|/go\.mod$||' | sort
