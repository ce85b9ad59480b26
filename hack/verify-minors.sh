#!/usr/bin/env bash
# Fails if the module files of a minor in hack/minors are out of date, or if its patch no longer applies. It compiles
# nothing: "make test-minors" does that.
set -euo pipefail
# shellcheck source=hack/lib/minors.sh
source "$(dirname "$0")/lib/minors.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
for minor in $(other_minors); do
	load_minor "$minor"
	mkdir "$scratch/$minor"
	copy_source "$scratch/$minor"
	check_module_files
done
