IMAGE ?= authzbridge:$(VERSION)
CONTAINER_TOOL ?= docker
DIST ?= dist

.PHONY: image dist schema test-dist test-image kubernetes test-kubernetes lint-kubernetes

image: ## Build the container image IMAGE with CONTAINER_TOOL (docker, podman or buildah)
	$(CONTAINER_TOOL) build --build-arg VERSION=$(VERSION) --tag $(IMAGE) .

dist: ## Build archives for Linux and macOS, with checksums, into dist/
	@scripts/dist '$(DIST)' '$(VERSION)' '$(LDFLAGS)'

schema: ## Write the configuration's keys into the chart's values.schema.json and its CRD
	go test -count=1 -run 'IsUpToDate$$' ./internal/config/spec -update

test-dist: envoy ## Check the archives, and serve a cold request from an unpacked one
	go test -count=1 -v -timeout 30m -run '^TestDist' ./e2e/release

test-image: envoy redis ## Build and run the image with buildah, and run the examples' configurations
	@scripts/system-install buildah buildah
	@scripts/conda-install compose docker-compose=5.5.1
	go test -count=1 -v -timeout 20m -skip '^TestDist' ./e2e/release

kubernetes:
	@scripts/conda-install kubernetes kubernetes-server=1.34.3 kubernetes-client=1.34.3 kubernetes-helm=4.2.0 etcd=3.4.16

test-kubernetes: envoy kubernetes ## Apply the chart, the manifests and BridgeRoutes to a real API server (needs micromamba)
	PATH="$(TOOLS)/kubernetes/bin:$$PATH" go -C e2e/kubernetes test -count=1 -timeout 20m ./...

lint-kubernetes: ## Lint the Kubernetes tests' module and the workflow (needs micromamba)
	@scripts/conda-install lint golangci-lint=2.12.2
	@scripts/conda-install actionlint actionlint=1.7.12
	go -C e2e/kubernetes vet ./...
	cd e2e/kubernetes && $(TOOLS)/lint/bin/golangci-lint run ./...
	$(TOOLS)/actionlint/bin/actionlint .github/workflows/*.yaml
