# shellcheck shell=bash disable=SC2034
release=v1.38.0-rc.0
toolchain=go1.27.3
# The server exchanges this module's types with Kubernetes. The client library does not, and keeps its own version.
server_imports=(sigs.k8s.io/structured-merge-diff/v6=sigs.k8s.io/structured-merge-diff/v7)
