#!/usr/bin/env bash
# Runs Kubernetes' own e2e tests of /scale, server-side apply and disruption budgets against
# "truescale up". Use "make test-e2e", which builds the programs first.
#
# Arguments go to "truescale up": --server _output/stock/kube-apiserver tests the stock server.
# FOCUS selects other tests. Logs and a JUnit report are left in _output/e2e.
set -euo pipefail
cd "$(dirname "$0")/.."

focus=${FOCUS:-'should have a working scale subresource|should get and update a ReplicationController scale|ServerSideApply|DisruptionController.*Conformance'}
out=$PWD/_output/e2e
mkdir -p "$out"

echo "Building Kubernetes' e2e suite (about 6 minutes the first time)"
hack/go-upstream.sh test -c -vet=off -o "$out/e2e.test" k8s.io/kubernetes/test/e2e

# A data folder, unlike --ephemeral, leaves the programs' logs behind.
rm -rf "$out/cluster"
_output/bin/truescale up --data-dir "$out/cluster" "$@" >"$out/up.log" 2>&1 &
cluster=$!
trap 'kill "$cluster" 2>/dev/null; wait "$cluster" || true' EXIT

# "truescale up" gives up by itself if a part does not become ready.
until grep -qs '^Ready' "$out/up.log"; do
	if ! kill -0 "$cluster" 2>/dev/null; then
		trap - EXIT
		cat "$out/up.log" >&2
		exit 1
	fi
	sleep 0.2
done

"$out/e2e.test" --kubeconfig "$out/cluster/kubeconfig" --kubectl-path "$PWD/_output/bin/kubectl" \
	--provider skeleton --report-dir "$out" --disable-log-dump \
	--ginkgo.focus "$focus" --ginkgo.fail-on-empty --ginkgo.silence-skips --ginkgo.no-color
