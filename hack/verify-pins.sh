#!/usr/bin/env bash
# Fails if a go.mod file or the Dockerfile names another Kubernetes version than the k8s.io/kubernetes
# line of the root's go.mod, or if a library would need more than a plain "go get", or would
# raise a user's client-go.
set -euo pipefail
# shellcheck source=hack/lib/pins.sh
source "$(dirname "$0")/lib/pins.sh"
cd "$ROOT"

version=$(required k8s.io/kubernetes go.mod)
pin=$(staging_version "$version")
modules=$(staging_modules "$version")

failed=0
# expect WHAT FOUND WANTED
expect() {
	if [[ $2 != "$3" ]]; then
		echo "$1 is ${2:-missing}, not $3" >&2
		failed=1
	fi
}

for dir in $(pinned_modules); do
	go_mod=$dir/go.mod
	kubernetes=$(required k8s.io/kubernetes "$go_mod")
	[[ -z $kubernetes ]] || expect "$go_mod: k8s.io/kubernetes" "$kubernetes" "$version"
	for module in $modules; do
		# In a module that requires k8s.io/kubernetes, the replace line sets the version. Elsewhere the
		# require line does.
		if [[ -n $kubernetes ]]; then
			found=$(directives replace "$go_mod" | awk -v module="$module" '$1 == module { print $(NF-1), $NF }')
			expect "$go_mod: the replacement of $module" "$found" "$module $pin"
		else
			found=$(required "$module" "$go_mod")
			[[ -z $found ]] || expect "$go_mod: $module" "$found" "$pin"
		fi
	done
done
expect "Dockerfile: KUBERNETES_VERSION" "$(sed -n 's/^ARG KUBERNETES_VERSION=//p' Dockerfile)" "$version"

for dir in "${LIBRARIES[@]}"; do
	go_mod=$dir/go.mod
	[[ -z $(directives replace "$go_mod")$(required k8s.io/kubernetes "$go_mod") ]] ||
		die "$go_mod must have no replace line, and must not require k8s.io/kubernetes"
	for module in $modules; do
		found=$(required "$module" "$go_mod")
		[[ -z $found ]] || expect "$go_mod: $module" "$found" "$FLOOR"
	done
done
((failed == 0)) || die "pins disagree: run hack/update-kubernetes.sh $version, and keep ${LIBRARIES[*]} at $FLOOR"
