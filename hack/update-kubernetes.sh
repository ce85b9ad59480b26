#!/usr/bin/env bash
# Moves every module, and the Dockerfile, to another Kubernetes release.
#
#   hack/update-kubernetes.sh v1.37.4
#
# It changes every file or none. Follow it with hack/update-minors.sh and "make test verify". A new minor also needs
# changes to the code: see "Following Kubernetes" in CONTRIBUTING.md.
set -euo pipefail
# shellcheck source=hack/lib/pins.sh
source "$(dirname "$0")/lib/pins.sh"
cd "$ROOT"
# A workspace around the checkout does not contain the copy that is made below.
export GOWORK=off

[[ $# -eq 1 && $1 =~ ^v1\.[0-9]+\.[0-9]+(-[a-z]+\.[0-9]+)?$ ]] || die "usage: $0 VERSION, such as v1.37.4"
new=$1
old=$(required k8s.io/kubernetes go.mod)
pin=$(staging_version "$new")
new_modules=$(staging_modules "$new")
old_modules=$(staging_modules "$old")

# A release's modules are published one by one.
for module in $new_modules; do
	echo "$module@$pin"
done | (cd / && xargs go list -m >/dev/null) || die "not every module of $new is served yet, or they need a newer Go: nothing was changed"

# The work is done in a copy, so that a failure or a Ctrl-C leaves the checkout as it was. The copy is
# inside the checkout, so that its files can be renamed into place.
mkdir -p _output
copy=$(mktemp -d "$ROOT/_output/update-kubernetes.XXXXXX")
trap 'rm -rf "$copy"; echo "nothing was changed" >&2' EXIT
for entry in *; do
	[[ $entry == _output ]] || cp -RPp "$entry" "$copy"
done
cd "$copy"

for dir in $(pinned_modules); do
	edits=(-fmt)
	if [[ -n $(required k8s.io/kubernetes "$dir/go.mod") ]]; then
		edits+=("-require=k8s.io/kubernetes@$new")
		for module in $old_modules; do
			grep -qxF "$module" <<<"$new_modules" || edits+=("-dropreplace=$module" "-droprequire=$module")
		done
		for module in $new_modules; do
			edits+=("-replace=$module=$module@$pin")
		done
	fi
	for module in $new_modules; do
		[[ -z $(required "$module" "$dir/go.mod") ]] || edits+=("-require=$module@$pin")
	done
	go -C "$dir" mod edit "${edits[@]}"
done

dockerfile=$(sed "s/^ARG KUBERNETES_VERSION=.*/ARG KUBERNETES_VERSION=$new/" Dockerfile)
printf '%s\n' "$dockerfile" >Dockerfile

# A module is tidied after those that it imports: the root after the nested ones, the examples last.
for dir in $(hack/modules.sh | grep -v -e '^\.$' -e '^\./examples/') . $(hack/modules.sh | grep '^\./examples/'); do
	go -C "$dir" mod tidy
done
hack/verify-pins.sh

changed=()
for file in Dockerfile $(hack/modules.sh | sed 's|.*|&/go.mod &/go.sum|'); do
	if [[ -e $file ]] && ! cmp -s "$file" "$ROOT/$file"; then
		[[ -w $(dirname "$ROOT/$file") ]] || die "cannot write to the folder of $file"
		changed+=("$file")
	fi
done
# Nothing may stop the script between the first of these renames and the last.
trap '' HUP INT TERM
trap 'rm -rf "$copy"' EXIT
for file in ${changed[@]+"${changed[@]}"}; do
	mv -f "$file" "$ROOT/$file"
done
cd "$ROOT"

echo "Kubernetes is now $new."
if [[ $old != "$new" ]] && mentions=$(git grep -lF "$old" -- ':!*go.sum' ':!CHANGELOG.md'); then
	printf 'These files still name %s:\n%s\n' "$old" "$mentions"
fi
