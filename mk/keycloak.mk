.PHONY: test-keycloak test-sidecar

test-keycloak: envoy redis chromium ## Test exchange, login, MCP and doctor against a real Keycloak
	@scripts/keycloak-install
	go test -count=1 -timeout 20m -skip '^TestSidecar$$' ./e2e/keycloak

test-sidecar: envoy kubernetes ## Run the sidecar example against Keycloak, with a service account's token (needs micromamba)
	@scripts/keycloak-install
	go test -count=1 -timeout 20m -run '^TestSidecar$$' ./e2e/keycloak
