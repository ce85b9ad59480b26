# Needs only Go and make. "make help" lists the targets.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := build

PREFIX ?= /usr/local
ARGS ?=

MODULES = $(shell hack/modules.sh)
LINTER := _output/tools/golangci-lint

# GOOS and GOARCH choose the platform of "make release" alone. All else runs on this machine.
unexport GOOS GOARCH

.PHONY: help build stock run test verify install release test-e2e test-robustness bench upstream clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build every program into _output/bin (10 to 15 minutes the first time)
	@go run ./hack/build bin

stock: ## Build the unmodified server as _output/stock/kube-apiserver
	@go run ./hack/build stock

run: build ## Build, then run "truescale up" with ARGS
	@exec _output/bin/truescale up $(ARGS)

# The programs are built first, so that no test's time runs out in the compiler. Results are never
# taken from the cache, which does not know the binaries that the tests run.
test: build stock ## Run the tests of every module; ARGS go to "go test"
	@failed=0; for module in $(MODULES); do \
		go -C $$module test -count=1 -timeout 20m $(ARGS) ./... || failed=1; \
	done; exit $$failed

verify: ## Build, vet and lint every module, and run hack/verify-*
	go -C hack/tools build -ldflags '-s -w' -o ../../$(LINTER) github.com/golangci/golangci-lint/v2/cmd/golangci-lint
	@failed=0; for module in $(MODULES); do \
		echo "verifying module $$module"; \
		(cd $$module && go build -o /dev/null ./... && go vet ./... && "$(CURDIR)/$(LINTER)" run --config "$(CURDIR)/.golangci.yml" ./...) || failed=1; \
	done; \
	for script in hack/verify-*; do echo $$script; $$script || failed=1; done; exit $$failed

install: build ## Install under PREFIX (default /usr/local), and DESTDIR if set
	@go run ./hack/package install "$(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

release: ## Write archives, a krew manifest and checksums to _output/release; takes GOOS and GOARCH
	@go run ./hack/package release "$(GOOS)" "$(GOARCH)"

test-e2e: build ## Run Kubernetes' own e2e tests against "truescale up"
	hack/e2e.sh $(ARGS)

test-robustness: build stock ## Run the long robustness tests
	go test ./test/robustness -count=1 -timeout 30m -v -args -long

bench: build stock ## Compare the cost of /scale with stock's; takes ARGS
	go run ./test/benchmark $(ARGS)

upstream: ## Write the bundle for kubernetes/kubernetes under _output
	hack/upstream.sh $(ARGS)

clean: ## Remove _output
	rm -rf _output
