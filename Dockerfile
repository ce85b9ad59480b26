# The stock kube-apiserver image with our binary in it, for a kubeadm static pod or kind.
# See docs/operating.md.
ARG KUBERNETES_VERSION=v1.37.3

FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG TARGETARCH
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    go run ./hack/package server linux "$TARGETARCH" /out/kube-apiserver

FROM registry.k8s.io/kube-apiserver:${KUBERNETES_VERSION}
COPY --from=build /out/kube-apiserver /usr/local/bin/kube-apiserver
