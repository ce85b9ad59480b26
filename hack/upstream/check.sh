#!/usr/bin/env bash
# Checks the series in the copy of Kubernetes at $1, without compiling any of it: it needs nothing of
# this project, and it keeps to Kubernetes' rules for imports and dependencies.
set -euo pipefail
cd "$(dirname "$0")/../.."
source hack/upstream/lib.sh
tree=${1:?usage: check.sh FOLDER}

tools=$PWD/_output/tools
packages=$(touched_packages)

check_stands_alone() {
	! in_tree git diff release HEAD | grep --ignore-case truescale || fail "refers to this project in the lines above"
}

# These are the programs behind Kubernetes' hack/verify-imports.sh and hack/verify-import-boss.sh. Here
# they look only at the modules and the packages that the series touches.
check_import_rules() {
	local log=$tree/.git/imports.log modules
	modules=$(sed -n "s|^\./$staging/\([^/]*\).*|\1|p" <<<"$packages" | sort -u | paste -s -d '|' -)
	hack/go-upstream.sh build -o "$tools/" k8s.io/kubernetes/cmd/importverifier k8s.io/kubernetes/cmd/import-boss
	awk -v wanted="/$staging/($modules)[/\"]" '/^- baseImportPath/ { keep = $0 ~ wanted } keep' \
		"$tree/staging/publishing/import-restrictions.yaml" >"$tree/.git/import-restrictions.yaml"
	[[ -s $tree/.git/import-restrictions.yaml ]] || fail "found no rules for its modules in import-restrictions.yaml"
	# shellcheck disable=SC2086 # One word a package.
	in_tree "$tools/importverifier" k8s.io/ .git/import-restrictions.yaml 2>"$log" && in_tree "$tools/import-boss" $packages 2>"$log" ||
		fail "breaks Kubernetes' import rules:"$'\n'"$(cat "$log")"
}

# A new dependency would need a change to Kubernetes' go.mod files and vendor folder.
check_dependencies() {
	local listing go_mod imports needed
	# shellcheck disable=SC2086 # One word a package.
	listing=$(in_tree go list -f '{{.Module.GoMod}} {{join .Imports " "}} {{join .TestImports " "}} {{join .XTestImports " "}}' $packages)
	for go_mod in $(cut -d ' ' -f 1 <<<"$listing" | sort -u); do
		imports=$(awk -v wanted="$go_mod" '$1 == wanted { $1 = ""; print }' <<<"$listing")
		# shellcheck disable=SC2086 # One word an import.
		needed=$(in_tree go list -find -f '{{with .Module}}{{.Path}}{{end}}' $imports) || fail "imports what Kubernetes does not have"
		for needed in $(sort -u <<<"$needed"); do
			grep -qwF "$needed" "$go_mod" || fail "needs $needed, which $go_mod does not require"
		done
	done
}

check_stands_alone
check_import_rules
check_dependencies
echo "The series applies to Kubernetes $(pinned k8s.io/kubernetes) and keeps to its import rules."
