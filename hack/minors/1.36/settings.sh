# shellcheck shell=bash disable=SC2034
release=v1.36.8
# The tests use controller-runtime, each release of which builds with one release of client-go.
requires=(sigs.k8s.io/controller-runtime@v0.24.1)
# See source.patch.
removed=(internal/server/scale/fastpath/podtemplate.go)
