# Needs only Go and make, and for KUBERNETES also patch. "make help" lists the targets.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := build

PREFIX ?= /usr/local
ARGS ?=

MODULES = $(shell hack/modules.sh)
LINTER := _output/tools/golangci-lint

# GOOS and GOARCH choose the platform of "make release" alone. All else runs on this machine.
unexport GOOS GOARCH

.PHONY: help build plugin stock run test test-race test-race-server test-slow test-minors verify install release image test-e2e test-robustness test-upstream test-programs bench upstream clean

# KUBERNETES names another minor release than that of go.mod. The goals are then made in a copy of the checkout,
# in which a path must be absolute. The other modules have their own versions, so only the root module is tested
# there, with the packages of staging as it builds them.
KUBERNETES =
ifneq ($(filter-out $(shell source hack/lib/minors.sh && default_minor),$(KUBERNETES)),)
MINOR_GOALS := build stock test install release image upstream test-upstream
$(foreach goal,$(filter-out $(MINOR_GOALS),$(MAKECMDGOALS)),$(error "make $(goal)" does not take KUBERNETES: only $(MINOR_GOALS) do))
IMAGE_DIR ?= _output/$(KUBERNETES)/image
absolute = $(if $(filter /% ~%,$(firstword $(1))),$(1),$(and $(1),$(CURDIR)/$(1)))
.PHONY: in-minor
$(MINOR_GOALS): in-minor
	@:
in-minor:
	@hack/in-minor.sh "$(KUBERNETES)" $(MAKE) --no-print-directory $(MAKECMDGOALS) KUBERNETES= MODULES=. \
		MORE_PACKAGES="$$(go -C staging/src/k8s.io list ./... | xargs)" \
		$(foreach name,IMAGE_DIR DESTDIR PREFIX,$(name)="$(call absolute,$($(name)))")
else

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build every program into _output/bin (10 to 15 minutes the first time)
	@go run ./hack/build bin

plugin: ## Build only the kubectl plugin, as _output/bin/kubectl-replicas
	@go run ./hack/build bin/kubectl-replicas

stock: ## Build the unmodified server as _output/stock/kube-apiserver
	@go run ./hack/build stock

run: build ## Build, then run "truescale up" with ARGS
	@exec _output/bin/truescale up $(ARGS)

# The programs are built first, so that no test spends its time limit in the compiler, and the tests are
# told to use them as they are. They look for the stock server in the folder "stock" beside the others.
test-programs:
	@go run ./hack/build bin stock
	@ln -sfn ../stock _output/bin/stock
test test-slow test-robustness test-upstream verify: export TRUESCALE_BIN_DIR = $(CURDIR)/_output/bin

# Results never come from Go's test cache, which does not know the binaries that the tests run. Vetting
# is left to "make verify".
GO_TEST := test -count=1 -vet=off

# $(call test-modules,FLAGS) tests the modules, and goes on after a failure. It leaves out
# test/compatibility, which "make verify" runs, test/minors, and the example that links a server of its own.
EXAMPLE := ./examples/custom-apiserver
test-modules = failed=0; for module in $(filter-out $(EXAMPLE),$(MODULES)); do \
		packages=$$(go -C $$module list ./... | grep -v -e '/test/compatibility$$' -e '/test/minors$$'); \
		go -C $$module $(GO_TEST) $(1) $$packages $(MORE_PACKAGES) || failed=1; \
	done; exit $$failed

test: test-programs ## Run the tests; ARGS go to "go test"
	@$(call test-modules,-timeout 20m $(ARGS))

# The race detector needs its own build of every dependency. These packages were chosen so that
# neither k8s.io/kubernetes nor k8s.io/kubectl is among them.
test-race: ## Run the unit tests of concurrent code with the race detector
	go -C staging/src/k8s.io $(GO_TEST) -race ./apiserver/pkg/storage/...
	go -C pkg/client $(GO_TEST) -race $$(go -C pkg/client list ./... | grep -v -e /cmd/ -e '/internal/plugin$$')

# Unit tests start few of the server's goroutines, so the tests of /scale also run against a server that has
# the race detector. It writes a file for each process that raced, whether or not a test fails.
RACE := $(CURDIR)/_output/race
test-race-server: test-programs ## Run the server with the race detector; compiles Kubernetes again
	go $(GO_TEST) -race ./internal/server/...
	rm -rf "$(RACE)/reports" && mkdir -p "$(RACE)/reports" && ln -sfn ../stock ../bin/{etcd,kubectl,kubectl-replicas,kube-controller-manager,kube-scheduler} "$(RACE)"
	go build -race -o "$(RACE)/kube-apiserver" ./cmd/kube-apiserver
	failed=0; TRUESCALE_BIN_DIR="$(RACE)" GORACE="log_path='$(RACE)/reports/race'" \
		go $(GO_TEST) -timeout 1h $(ARGS) ./test/integration/scale || failed=1; \
	! grep -rh '' "$(RACE)/reports" && exit $$failed

test-slow: test-programs ## Run the long tests, and the client tests against an older Kubernetes
	@export TRUESCALE_SLOW=1; $(call test-modules,-timeout 3h -run 'Slow|Sweep' $(ARGS))
	go -C $(EXAMPLE) $(GO_TEST) -timeout 20m $(ARGS) ./...
	hack/test-alerts.sh
	hack/with-kubernetes.sh 1.34 go $(GO_TEST) -timeout 20m $(ARGS) ./test/integration/{client,scaling,plugin,holds}
	$(MAKE) test-race-server

test-minors: test-programs ## Build the server for each other minor of Kubernetes, and test it
	hack/test-minors.sh $(ARGS)

# The linter type-checks every package, and runs the analyzers of "go vet".
verify: test-programs ## Lint every module, and run hack/verify-*
	go -C hack/tools build -ldflags '-s -w' -o ../../$(LINTER) github.com/golangci/golangci-lint/v2/cmd/golangci-lint
	@failed=0; for module in $(MODULES); do \
		echo "linting module $$module"; \
		(cd $$module && "$(CURDIR)/$(LINTER)" run --config "$(CURDIR)/.golangci.yml" ./...) || failed=1; \
	done; \
	for script in hack/verify-*; do echo $$script; $$script || failed=1; done; exit $$failed

install: build ## Install under PREFIX (default /usr/local), and DESTDIR if set
	@go run ./hack/package install "$(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))"

release: ## Write archives, a krew manifest and checksums to _output/release; takes GOOS and GOARCH
	@go run ./hack/package release "$(GOOS)" "$(GOARCH)"

image: ## Write OCI archives of the server and the plugin to _output/image; takes IMAGE, PLUGIN_IMAGE, BASE, ARCHES and IMAGE_DIR
	@go run ./hack/package image "$(IMAGE_DIR)" "$(IMAGE)" "$(BASE)" "$(ARCHES)" "$(PLUGIN_IMAGE)"

test-e2e: build ## Run Kubernetes' own e2e tests against "truescale up"
	hack/e2e.sh $(ARGS)

test-robustness: test-programs ## Run only the robustness tests, at full size
	TRUESCALE_SLOW=1 go $(GO_TEST) -timeout 30m -v ./test/robustness

test-upstream: test-programs ## Build and test Kubernetes with the upstream series applied; ARGS name steps
	hack/upstream/test.sh $(ARGS)

bench: build stock ## Compare the cost of /scale with stock's; takes ARGS
	go run ./test/benchmark $(ARGS)

upstream: ## Write the bundle for kubernetes/kubernetes under _output
	hack/upstream.sh $(ARGS)

clean: ## Remove _output
	rm -rf _output

endif
