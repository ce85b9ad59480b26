#!/usr/bin/env bash
# Copies the pinned release of Kubernetes to the folder $1, and makes each part of the series a commit
# there. With --generate as $2, Kubernetes' own generator updates its lists of feature gates in each part
# that adds a gate, which compiles a little of the copy.
set -euo pipefail
cd "$(dirname "$0")/../.."
source hack/upstream/lib.sh
tree=${1:?usage: series.sh FOLDER [--generate]}
[[ $tree == "$outputs"/?* ]] || fail "is made in a folder under $outputs, not in $tree"
mode=${2:-}

apply=_output/tools/upstream-apply
release=$(pinned k8s.io/kubernetes)
minor=$(cut -d . -f 1,2 <<<"${release#v}")

copy_module() {
	local dir
	dir=$(go mod download -json "$1" | awk -F '"' '$2 == "Dir" { print $4 }')
	[[ -n $dir ]] || fail "cannot download $1: \"go mod download $1\" says why"
	mkdir -p "$2"
	cp -R "$dir/." "$2"
	chmod -R u+w "$2"
}

# The module k8s.io/kubernetes lacks the staging modules, the vendor folder and the executable bits. Each
# staging module that it requires is put back, and the other dependencies come from the module cache.
copy_release() {
	local module version
	version=$(pinned k8s.io/api)
	rm -rf "$tree"
	copy_module "k8s.io/kubernetes@$release" "$tree"
	rm -r "$tree/vendor"
	find "$tree/hack" \( -name '*.sh' -o -name '*.py' \) -exec chmod +x {} +
	for module in $(grep -o 'k8s\.io/.*' "$tree/go.work"); do
		if grep -qF "$module v0.0.0" "$tree/go.mod"; then
			copy_module "$module@$version" "$tree/staging/src/$module"
		else
			in_tree go work edit -dropuse "./staging/src/$module"
		fi
	done
}

# commit takes the message from its input.
commit() {
	in_tree git -c core.compression=0 -c core.safecrlf=false add --all --force
	in_tree git -c maintenance.auto=false commit --quiet --file -
}

go build -o "$apply" ./hack/upstream/apply
copy_release
in_tree git init --quiet --initial-branch series
commit <<<"Kubernetes $release"
in_tree git tag release
for part in "${parts[@]}"; do
	"$apply" "$part" "$tree" "$minor"
	if [[ $mode == --generate ]] && ! in_tree git diff --quiet pkg/features; then
		in_tree hack/update-featuregates.sh >/dev/null
	fi
	sed '1s/^# //' "$part/description.md" | commit
done
