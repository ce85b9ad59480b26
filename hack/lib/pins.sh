# shellcheck shell=bash
# Functions for the scripts that read and write the Kubernetes versions in our go.mod files. Source it.

# ROOT is the checkout, or this module's copy in the module cache.
ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)

# The modules that users import require the oldest client-go that they support, so that they never raise a user's.
LIBRARIES=(./pkg/client ./pkg/testenv)
# shellcheck disable=SC2034 # The scripts that source this file use it.
FLOOR=v0.34.1

# pinned_modules prints the folders of the modules that follow our version of Kubernetes.
pinned_modules() {
	"$ROOT/hack/modules.sh" | grep -vxFf <(printf '%s\n' "${LIBRARIES[@]}")
}

die() {
	printf 'error: %s\n' "$*" >&2
	exit 1
}

# directives VERB GO_MOD prints each directive of that kind, without the verb and comments.
directives() {
	awk -v verb="$1" '
		{ sub(/[ \t]*\/\/.*/, "") }
		$1 == verb && $2 == "(" { block = 1; next }
		$1 == ")" { block = 0 }
		$1 == verb { $1 = ""; sub(/^ /, ""); print; next }
		block && NF { $1 = $1; print }
	' "$2"
}

# required MODULE GO_MOD prints the version that the file requires, or nothing.
required() {
	directives require "$2" | awk -v module="$1" '$1 == module { print $2 }'
}

# kubernetes_go_mod VERSION prints the path of that release's go.mod.
kubernetes_go_mod() {
	# This runs outside any module, because ours may not load while its versions disagree.
	(cd / && go list -m -f '{{.GoMod}}' "k8s.io/kubernetes@$1") || die "cannot fetch k8s.io/kubernetes $1"
}

# staging_modules VERSION prints the modules that k8s.io/kubernetes needs from its own tree. Its go.mod
# asks for v0.0.0 of each, which does not exist, so whoever imports it must replace them all.
staging_modules() {
	local go_mod
	go_mod=$(kubernetes_go_mod "$1") || exit
	directives require "$go_mod" | awk '$1 ~ /^k8s\.io\// && $2 == "v0.0.0" { print $1 }'
}

# staging_version v1.X.Y prints v0.X.Y.
staging_version() {
	echo "v0.${1#v1.}"
}
