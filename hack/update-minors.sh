#!/usr/bin/env bash
# Writes the go.mod and go.sum of each minor in hack/minors, or of those named, from the root's. Run it after a change
# to a go.mod file or to a minor's settings.sh. It compiles nothing.
#
#   hack/update-minors.sh [MINOR...]
set -euo pipefail
# shellcheck source=hack/lib/minors.sh
source "$(dirname "$0")/lib/minors.sh"

update() (
	load_minor "$1"
	mkdir -p "$ROOT/_output"
	copy=$(mktemp -d "$ROOT/_output/update-minors.XXXXXX")
	trap 'rm -rf "$copy"' EXIT
	copy_source "$copy"
	cd "$copy"
	[[ ! -e $minor_dir/go.sum ]] || cat "$minor_dir/go.sum" >>go.sum

	upstream=$(kubernetes_go_mod "$release")
	staging=$(staging_modules "$release")
	# Take out all that the default release has brought, and put in what this one requires.
	default=$(required k8s.io/kubernetes go.mod)
	edits=("-go=$(directives go "$upstream")" "-require=k8s.io/kubernetes@$release")
	for module in $(directives require "$(kubernetes_go_mod "$default")" | cut -d ' ' -f 1); do
		edits+=("-dropreplace=$module" "-droprequire=$module")
	done
	for module in $staging; do
		pin=$module@$(staging_version "$release")
		edits+=("-require=$pin" "-replace=$module=$pin")
	done
	pins=$(directives require "$upstream" | awk '$2 != "v0.0.0" { print $1 "@" $2 }')
	for pin in $pins ${requires[@]+"${requires[@]}"}; do
		edits+=("-require=$pin")
	done
	go mod edit "${edits[@]}"
	go mod tidy

	# The server must link the very dependencies that the release does.
	for pin in $pins; do
		selected=$(required "${pin%@*}" go.mod)
		[[ -z $selected || $selected == "${pin#*@}" ]] ||
			die "Kubernetes $release needs $pin, but another module raises it to $selected: lower that one with \"requires\" in settings.sh"
	done

	{ module_header && echo && cat go.mod; } >go.mod.new
	mv go.sum "$minor_dir/go.sum"
	mv go.mod.new "$minor_dir/go.mod"
)

for minor in ${*:-$(other_minors)}; do
	update "$minor"
done
