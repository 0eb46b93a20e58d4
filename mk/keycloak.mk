.PHONY: test-keycloak

test-keycloak: envoy redis chromium ## Test exchange, login, MCP and doctor against a real Keycloak
	@scripts/keycloak-install
	go test -count=1 -timeout 20m ./e2e/keycloak
