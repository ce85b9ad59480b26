#!/usr/bin/env bash
# Gives HEAD the tags of a release, one for each module that users download, or checks them. The version is that of
# the file VERSION. It makes every tag or none, and pushes nothing.
#
#   hack/tag-release.sh           make the tags, and check them
#   hack/tag-release.sh --check   only check them
set -euo pipefail
# shellcheck source=hack/lib/pins.sh
source "$(dirname "$0")/lib/pins.sh"
cd "$ROOT"

[[ $# -eq 0 || $* == --check ]] || die "usage: $0 [--check]"
[[ -z $(git status --porcelain) ]] || die "the checkout has changes that are not committed"
version=v$(<internal/product/VERSION)
head=$(git rev-parse HEAD)

grep -qE "^## ${version//./\\.}( |$)" CHANGELOG.md || die "CHANGELOG.md has no section \"## $version\""
! grep -qx '## Unreleased' CHANGELOG.md || die "CHANGELOG.md has unreleased changes, so this commit is not $version"
# "go install" refuses a module with replace lines, and "go get" ignores them.
for module in pkg/client pkg/testenv; do
	[[ -z $(directives replace $module/go.mod)$(required k8s.io/kubernetes $module/go.mod) ]] ||
		die "$module/go.mod must have no replace line, and must not require k8s.io/kubernetes"
done

# The root module, and those in the checkout that it is built from.
tags="$version $(directives replace go.mod | awk -v version="$version" '$3 ~ /^\.\// { print substr($3, 3) "/" version }' | xargs)"
missing=()
for tag in $tags; do
	if commit=$(git rev-parse --quiet --verify "refs/tags/$tag^{commit}"); then
		[[ $commit == "$head" ]] || die "the tag $tag is on another commit, $commit: a published tag must never move"
	else
		missing+=("$tag")
	fi
done
if ((${#missing[@]} > 0)); then
	[[ $# -eq 0 ]] || die "HEAD lacks the tags ${missing[*]}"
	printf "create refs/tags/%s $head\n" "${missing[@]}" | git update-ref --stdin
fi
echo "HEAD has the tags of $version. To publish them: git push --atomic origin $tags"
