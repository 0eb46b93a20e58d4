GATEWAY_PROXIES := traefik=3.7.1 caddy=2.11.2 nginx=1.31.1

.PHONY: wiring test-gateways lint-gateways

wiring: ## Print the gateway files under deploy/ again
	go test -count=1 -run '^TestTheGatewayFilesAreWhatWiringPrints$$' ./e2e -update

test-gateways: envoy chromium ## Run the wiring on Cilium's and Envoy Gateway's translation, Envoy and the proxies (needs micromamba)
	@scripts/conda-install proxies $(GATEWAY_PROXIES)
	@scripts/conda-install older-caddy caddy=2.11.1
	@echo "Building Cilium's translator and egctl, which takes about ten minutes the first time" >&2
	go -C e2e/gateways build -ldflags='-s -w' -o $(TOOLS)/egctl/bin/egctl github.com/envoyproxy/gateway/cmd/egctl
	go -C e2e/gateways test -count=1 -vet=off -timeout 20m .

lint-gateways: ## Lint the gateway tests' module (needs micromamba)
	@scripts/conda-install lint golangci-lint=2.12.2
	cd e2e/gateways && $(TOOLS)/lint/bin/golangci-lint run ./...
