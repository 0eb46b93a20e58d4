# Each file in mk/ adds the targets of one area. A "## " comment lists a target in `make help`.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help

TOOLS := $(CURDIR)/.tools
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X main.version=$(VERSION)
FUZZTIME ?= 10s
LONG_TESTS := ^Test(Doctor|RedisTopology)

.PHONY: help build install demo test test-unit test-e2e test-long fuzz lint envoy redis clean

help: ## List these targets
	@grep -hE '^[a-z0-9-]+:.*## ' $(MAKEFILE_LIST) | awk -F ':.*## ' '{printf "  %-16s %s\n", $$1, $$2}'

build: ## Build bin/authzbridge
	CGO_ENABLED=0 go build -trimpath -ldflags '$(LDFLAGS)' -o bin/authzbridge ./cmd/authzbridge

install: ## Install authzbridge into GOBIN
	CGO_ENABLED=0 go install -trimpath -ldflags '$(LDFLAGS)' ./cmd/authzbridge

# One build for both programs, with the compiler flags of the tests, so that no package is compiled twice.
# go build -v names each package as it starts on it, and the loop turns that into a count.
demo: envoy ## Show a cold request passing real Envoy; KEEP=1 leaves it running
	@echo "Compiling the bridge and the demo. The first time, Go fetches their modules and compiles about 700 packages, which takes minutes."
	@go build -v -ldflags '-s -w' -o bin/for-demo/ ./cmd/authzbridge ./cmd/demo 2>&1 | \
		{ n=0; while IFS= read -r line; do \
			if [[ $$line == *[[:space:]]* ]]; then echo "$$line" >&2; elif (( ++n % 50 == 0 )); then echo "  $$n packages"; fi; \
		done; }
	@exec bin/for-demo/demo --binary bin/for-demo/authzbridge $(if $(filter-out 0,$(KEEP)),--keep)

test: test-unit test-e2e ## Run the unit and end-to-end tests, installing Envoy and Redis if needed

test-unit: envoy redis
	go test -race $$(go list ./... | grep -v /e2e)

# -count=1: the test cache cannot see the binary that these tests build.
test-e2e: envoy redis
	go test -count=1 -timeout 20m -skip '$(LONG_TESTS)' ./e2e

test-long: envoy redis ## Run the long end-to-end scenarios: doctor's diagnoses, and Redis Sentinel and Cluster
	go test -count=1 -timeout 20m -run '$(LONG_TESTS)' ./e2e

fuzz: ## Fuzz every parser for FUZZTIME each
	@git grep -Eo '^func Fuzz\w+' -- '*_test.go' | while IFS=': ' read -r file _ name; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s "./$$(dirname "$$file")"; \
	done

lint: ## Run go vet and golangci-lint (needs micromamba)
	@scripts/conda-install lint golangci-lint=2.12.2
	go vet ./...
	$(TOOLS)/lint/bin/golangci-lint run ./...

envoy:
	@scripts/envoy-install

redis:
	@scripts/system-install redis-server redis-server redis

clean: ## Remove build output and downloaded tools
	rm -rf bin dist .tools

include $(wildcard mk/*.mk)
