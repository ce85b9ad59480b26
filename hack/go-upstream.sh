#!/usr/bin/env bash
# Runs "go build" or "go test" on a package of Kubernetes that our modules do not import, such as its
# e2e suite. What such a package needs is added to a throwaway copy of go.mod, so ours stays tidy.
#
#   hack/go-upstream.sh build -o FILE k8s.io/kubernetes/cmd/importverifier
set -euo pipefail
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

go mod download k8s.io/kubernetes
cp go.mod "$scratch/go.mod"
# Kubernetes' own checksums vouch for the modules that ours leave out.
sort -u go.sum "$(go list -m -f '{{.Dir}}' k8s.io/kubernetes)/go.sum" >"$scratch/go.sum"
go "$1" -mod=mod -modfile="$scratch/go.mod" -ldflags '-s -w' "${@:2}"
