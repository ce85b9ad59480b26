#!/usr/bin/env bash
# Runs a command in a copy of the checkout that builds for another minor release of Kubernetes. The Makefile does so
# for its variable KUBERNETES.
#
#   hack/in-minor.sh 1.36 go test ./test/integration/scale
#
# The copy is _output/MINOR/src, and is written anew each time. Its own _output is _output/MINOR.
set -euo pipefail
# shellcheck source=hack/lib/minors.sh
source "$(dirname "$0")/lib/minors.sh"

[[ $# -ge 2 ]] || die "usage: $0 MINOR COMMAND..."
minor=$1
shift
load_minor "$minor"
check_module_files
echo "Kubernetes $release, with $(cd / && go env GOVERSION). Below, _output stands for _output/$minor." >&2
[[ $release != *-* ]] || echo "This is a preview, which is not for production." >&2

copy=$ROOT/_output/$minor/src
rm -rf "$copy"
mkdir -p "$copy"
copy_source "$copy"
cp "$minor_dir"/go.{mod,sum} "$copy"
ln -s .. "$copy/_output"

cd "$copy"
TRUESCALE_MINOR=$minor exec "$@"
