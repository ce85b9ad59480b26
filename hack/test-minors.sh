#!/usr/bin/env bash
# Builds our server and the stock one for each minor in hack/minors, and tests them. "make test-minors" runs it, after
# it has built the default programs. The arguments go to "go test".
#
# The tests themselves, etcd and the clients are those of the default build, as a user's would be.
set -euo pipefail
# shellcheck source=hack/lib/minors.sh
source "$(dirname "$0")/lib/minors.sh"
cd "$ROOT"

all=$({ default_minor && other_minors; } | sort -V)
oldest=$(head -n 1 <<<"$all")

# Each minor gets a folder with the layout that the tests expect of TRUESCALE_BIN_DIR.
links=$(mktemp -d)
trap 'rm -rf "$links"' EXIT
for minor in $all; do
	mkdir "$links/$minor"
	ln -s "$ROOT"/_output/bin/* "$links/$minor"
done
for minor in $(other_minors); do
	programs=(bin/kube-apiserver stock)
	# Controllers must not be newer than their API server.
	[[ $minor != "$oldest" ]] || programs+=(bin/kube-controller-manager bin/kube-scheduler)
	hack/in-minor.sh "$minor" go run ./hack/build "${programs[@]}"
	for program in "${programs[@]}"; do
		ln -sfn "$ROOT/_output/$minor/$program" "$links/$minor/${program#bin/}"
	done
done

failed=0
# run MINOR PACKAGE...
run() {
	echo "With Kubernetes $1:"
	TRUESCALE_BIN_DIR=$links/$1 go test -count=1 -vet=off -timeout 30m "${@:2}" || failed=1
}
TRUESCALE_MINORS=$links run "$(default_minor)" ./test/minors "$@"
for minor in $(other_minors); do
	run "$minor" ./test/integration/differential "$@"
done
# Holds need no server of ours, so they must work on the oldest stock one.
run "$oldest" ./test/integration/holds "$@"
exit "$failed"
