# One set of flags for every target, so that they share one build cache.
export CGO_ENABLED := 0
export GOFLAGS := $(sort $(GOFLAGS) -trimpath)

TOOLS := $(CURDIR)/.tools
export PATH := $(TOOLS)/bin:$(PATH)

# make test KUBERNETES_VERSION=1.30.3 PACKAGES=./test/e2e
KUBERNETES_VERSION := 1.34.3
PACKAGES := ./...
KUBERNETES := $(TOOLS)/kubernetes-$(KUBERNETES_VERSION)
CONTROLLER_GEN := sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0
SETUP_ENVTEST := sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3
GOTESTSUM := gotest.tools/gotestsum@v1.13.0
ETCD := go.etcd.io/etcd/server/v3
ETCD_VERSION := 3.6.17
KIND := sigs.k8s.io/kind@v0.31.0
GOLANGCI_LINT_VERSION := 2.12.2
HELM_VERSION := 4.2.0
# make discards the output of a shell that ends with 127, as dash does for a missing command.
CONDA := $(shell command -v micromamba || command -v conda || true)

# A version that is asked for wins over the environment's binaries.
ifeq ($(origin KUBERNETES_VERSION),command line)
KUBEBUILDER_ASSETS :=
endif
ifeq ($(KUBEBUILDER_ASSETS),)
export KUBEBUILDER_ASSETS := $(KUBERNETES)/bin
ASSETS := $(KUBEBUILDER_ASSETS)/kube-apiserver
endif

.PHONY: build generate verify test lint vet clean
.PHONY: dist test-packaging

build: generate
	go build -o bin/ ./cmd/...

generate: $(TOOLS)/bin/controller-gen
	go generate ./...

# Fails when go generate changes a file, that is, when one was stale.
verify:
	@sums() { git ls-files -z --cached --others --exclude-standard | xargs -0 cksum 2>/dev/null; }; \
	before=$$(sums); $(MAKE) generate || exit 1; \
	[ "$$before" = "$$(sums)" ] || { git status --short; echo "generated files were stale; commit them" >&2; exit 1; }

# gotestsum ends with each test that was skipped, and why.
test: $(ASSETS) $(TOOLS)/bin/gotestsum
	gotestsum --format standard-quiet -- -timeout 60m $(PACKAGES)

# crlift in real pods, on a cluster that kind makes or else on CLUSTER_KUBECONFIG. See docs/install.md.
.PHONY: test-cluster
TEST_CLUSTER = go test -v -count 1 -timeout 60m ./test/cluster -run '$(value RUN)'
ifeq ($(CLUSTER_KUBECONFIG),)
KIND_CLUSTER := --name crlift-test --kubeconfig $(TOOLS)/kind.kubeconfig
test-cluster: $(ASSETS) $(TOOLS)/bin/helm $(TOOLS)/bin/kind
	kind create cluster $(KIND_CLUSTER) --image kindest/node:v$(KUBERNETES_VERSION) --wait 5m
	trap 'kind delete cluster $(KIND_CLUSTER)' EXIT; trap 'exit 1' INT TERM; \
	$(TEST_CLUSTER) -cluster.kubeconfig $(TOOLS)/kind.kubeconfig -cluster.load 'kind load image-archive --name crlift-test'
else
test-cluster: $(ASSETS) $(TOOLS)/bin/helm
	$(TEST_CLUSTER) -cluster.kubeconfig $(abspath $(CLUSTER_KUBECONFIG)) -cluster.load "$$LOAD_IMAGE"
endif

# The model of admission, at length. SEED=2 tries other histories.
.PHONY: soak
soak: $(ASSETS)
	go test -v -count 1 -timeout 60m ./test/model -soak -seed $(or $(SEED),1)

# One package at a time, so that they do not measure each other.
.PHONY: bench
bench: export TEST_ASSET_ETCD := $(TOOLS)/etcd/etcd
bench: $(ASSETS) $(TOOLS)/etcd/etcd
	go test -p 1 -run '^$$' -bench . -benchtime 15x ./patches ./test/bench
	go test -timeout 60m -run '^$$' -bench Update -benchtime 15x ./test/bench/cluster
	go test -timeout 60m -run '^$$' -bench 'Sweep$$' -benchtime 5x ./test/bench/cluster
	go test -timeout 60m -run '^$$' -bench Scale -benchtime 1x ./test/bench/cluster

.PHONY: demo
demo: $(ASSETS)
	@echo "The first build takes a few minutes."
	go run ./test/example/demo

# The cache keeps each finding with its absolute path, so checkouts cannot share one.
lint: $(TOOLS)/bin/golangci-lint
	GOLANGCI_LINT_CACHE=$(TOOLS)/lint-cache golangci-lint run ./...

vet:
	go vet ./...

# Archives for each platform, the charts, and their checksums. PLATFORMS=linux/amd64 builds one.
dist:
	deploy/dist.sh dist $(PLATFORMS)

# Tries the archives, go install and the image as a user gets them. Needs buildah.
test-packaging:
	test/install/packaging.sh

clean:
	rm -rf bin dist $(TOOLS)

$(TOOLS)/bin/controller-gen:
	GOBIN=$(TOOLS)/bin go install $(CONTROLLER_GEN)

$(TOOLS)/bin/gotestsum:
	GOBIN=$(TOOLS)/bin go install $(GOTESTSUM)

$(TOOLS)/bin/kind:
	GOBIN=$(TOOLS)/bin go install $(KIND)

# conda-forge's etcd is too old for the API server to answer lists from its cache. go install refuses this module.
$(TOOLS)/etcd/etcd:
	rm -rf $(@D) && mkdir -p $(@D)
	cd $(@D) && go mod init etcd && go get $(ETCD)@v$(ETCD_VERSION) && go build -o $@ $(ETCD)

$(TOOLS)/bin/helm:
ifneq ($(CONDA),)
	$(CONDA) create -q -y -p $(TOOLS)/helm --override-channels -c conda-forge kubernetes-helm=$(HELM_VERSION)
	mkdir -p $(@D) && ln -sf ../helm/bin/helm $@
else
	GOBIN=$(TOOLS)/bin go install helm.sh/helm/v4/cmd/helm@v$(HELM_VERSION)
endif

$(TOOLS)/bin/golangci-lint:
ifneq ($(CONDA),)
	$(CONDA) create -q -y -p $(TOOLS)/lint --override-channels -c conda-forge golangci-lint=$(GOLANGCI_LINT_VERSION)
	mkdir -p $(@D) && ln -sf ../lint/bin/golangci-lint $@
else
	GOBIN=$(TOOLS)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)
endif

$(KUBERNETES)/bin/kube-apiserver:
ifneq ($(CONDA),)
	$(CONDA) create -q -y -p $(KUBERNETES) --override-channels -c conda-forge \
		kubernetes-server=$(KUBERNETES_VERSION) kubernetes-client=$(KUBERNETES_VERSION) etcd
else
	mkdir -p $(KUBERNETES)
	assets=$$(go run $(SETUP_ENVTEST) use 1.$(word 2,$(subst ., ,$(KUBERNETES_VERSION))).x --bin-dir $(TOOLS)/envtest -p path) && \
		ln -sfn "$$assets" $(@D)
endif
