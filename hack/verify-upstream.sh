#!/usr/bin/env bash
# Fails if an anchor of the upstream series has moved, or if the series breaks Kubernetes' import rules.
# It compiles nothing of Kubernetes' copy: "make test-upstream" does that.
set -euo pipefail
cd "$(dirname "$0")/.."

source hack/upstream/lib.sh
scratch=$(mktemp -d "$outputs/.upstream-XXXXXX")
trap 'rm -rf "$scratch"' EXIT
hack/upstream/series.sh "$scratch/kubernetes"
hack/upstream/check.sh "$scratch/kubernetes"
