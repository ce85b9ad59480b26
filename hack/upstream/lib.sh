# shellcheck shell=bash
# What the scripts in this folder share. They run at the root of the repository.

staging=staging/src/k8s.io
parts=(hack/upstream/_parts/*)
# The copy of Kubernetes that is compiled has a fixed place, so that Go's build cache serves the next run.
# For another minor, _output is a link.
outputs=$(mkdir -p _output && cd _output && pwd -P)
output=$outputs/upstream-tree
tree=$output/kubernetes

fail() {
	echo "the upstream series $*" >&2
	exit 1
}

# pinned prints the version of a module that we pin.
pinned() {
	go list -m -f '{{.Version}}' "$1"
}

# in_tree runs a command in the copy of Kubernetes. The user's git settings stay out of it, and the
# author is a placeholder, because the person who submits the series must put their own name to it.
in_tree() (
	cd "$tree"
	unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
	export GOWORK=$tree/go.work GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
	export GIT_{AUTHOR,COMMITTER}_NAME="Your Name" GIT_{AUTHOR,COMMITTER}_EMAIL=you@example.com
	"$@"
)

# touched_packages prints the folders of the Go packages that the series changes, up to the commit that is checked out.
touched_packages() {
	in_tree git diff --name-only release HEAD -- '*.go' | sed 's|^|./|; s|/[^/]*$||' | sort -u
}
