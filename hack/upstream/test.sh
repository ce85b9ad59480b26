#!/usr/bin/env bash
# Builds and tests a copy of Kubernetes with the series applied. See docs/dev/upstream.md.
#
#   hack/upstream/test.sh [STEP...]
#
# With no argument it runs every step. A later step uses the copy that "series" has made.
set -euo pipefail
cd "$(dirname "$0")/../.."
source hack/upstream/lib.sh

all_steps=(series build conform unit integration verify parts first)
bin=${TRUESCALE_BIN_DIR:?run this through "make test-upstream"}
server=$output/kube-apiserver
# No client of a test may find the user's own cluster.
export KUBECONFIG=$output/no-kubeconfig

go_test() {
	in_tree go test -vet=off -timeout 30m -ldflags '-s -w' "$@"
}

step_series() {
	hack/upstream/series.sh "$tree" --generate
	hack/upstream/check.sh "$tree"
}

step_build() {
	in_tree go build -buildvcs=false -o "$server" \
		-ldflags "-s -w -X k8s.io/component-base/version.gitVersion=$(pinned k8s.io/kubernetes)" ./cmd/kube-apiserver
	! go version -m "$server" | grep -E '^\s(mod|dep|=>)\s+(\S*truescale|k8s\.io\s)' || fail "links a module of this project"
	echo "Built $server"
}

step_conform() {
	go run ./hack/upstream/conform --gates ScaleFieldManager=true \
		--mends 1,2,3,4,6,7,8,15,21,23,26,27,29,30,31,32,34 --improves 5,17,24,25,28 "$bin" "$server"
}

step_unit() {
	# shellcheck disable=SC2046 # One word a package.
	go_test $(touched_packages | grep -v /test/integration)
}

# The tests of apiextensions-apiserver need an etcd to be running. Those of Kubernetes start their own from
# the PATH, since they reuse only one that listens on TCP.
step_integration() (
	scratch=$(mktemp -d)
	export PATH=$bin:$PATH KUBE_INTEGRATION_ETCD_URL=unix://$scratch/client
	etcd --data-dir "$scratch/data" --unsafe-no-fsync --listen-peer-urls "unix://$scratch/peer" \
		--listen-client-urls "$KUBE_INTEGRATION_ETCD_URL" --advertise-client-urls "$KUBE_INTEGRATION_ETCD_URL" 2>"$output/etcd.log" &
	trap 'kill $! && wait; rm -rf "$scratch"' EXIT

	go_test -p 1 -count=1 -run 'Scale|Subresource' \
		./"$staging"/apiextensions-apiserver/test/integration ./test/integration/{scale,apiserver,apiserver/apply}
	go_test -p 1 -count=1 ./test/integration/{disruption,evictions}
)

# These checks of Kubernetes need neither the network, nor the vendor folder, nor hack/tools, which the
# module does not hold. They would otherwise use a toolchain and caches of their own. Its checks of imports
# are in check.sh, because its scripts for them look at every module and at the vendor folder.
step_verify() (
	GOCACHE=$(go env GOCACHE) GOMODCACHE=$(go env GOMODCACHE)
	export GOCACHE GOMODCACHE FORCE_HOST_GO=1
	for check in featuregates test-featuregates gofmt pkg-names; do
		echo "hack/verify-$check.sh"
		in_tree "hack/verify-$check.sh"
	done
	echo hack/verify-boilerplate.sh
	# shellcheck disable=SC2046 # One word a file.
	in_tree hack/verify-boilerplate.sh $(in_tree git diff --name-only release -- '*.go')
)

# Compiling the tree as it is after each part would take as long as all other steps together, several times
# over. Kubernetes' own type checker finds the same errors, in the tests too, from the sources.
step_parts() (
	trap 'in_tree git switch --quiet series' EXIT
	in_tree go build -o "$output/" ./test/typecheck
	for commit in $(in_tree git rev-list --reverse release..series); do
		in_tree git switch --quiet --detach "$commit"
		in_tree git log -1 --format=%s
		# shellcheck disable=SC2046 # One word a package.
		in_tree "$output/typecheck" -platform "$(go env GOOS)/$(go env GOARCH)" $(touched_packages)
	done
)

# The first part is the one that vendors carry alone, so it gets a server of its own.
step_first() (
	trap 'in_tree git switch --quiet series' EXIT
	in_tree git switch --quiet --detach "$(in_tree git rev-list release..series | tail -n 1)"
	server=$output/first-kube-apiserver
	step_build
	go run ./hack/upstream/conform --mends 1,2,4 --improves 3,25,29 "$bin" "$server"
)

(($#)) || set -- "${all_steps[@]}"
for step; do
	[[ $(type -t "step_$step") == function ]] || fail "has no test step \"$step\". The steps are: ${all_steps[*]}"
done
[[ $1 == series || -d $tree/.git ]] || fail "has not been made yet: begin with the step \"series\""
for step; do
	echo "== $step"
	"step_$step"
done
