INTEROP_CLIENTS := curl=8.23.0 wget=1.25.0 python=3.13 requests=2.34.2 httpx=0.28.1 h2=4.4.1 nodejs=26.10.0 openjdk=25.0.2

.PHONY: test-interop

# -count=1: the test cache cannot see the programs that these tests run.
test-interop: envoy chromium ## Test real clients through Envoy (needs micromamba)
	@scripts/conda-install clients $(INTEROP_CLIENTS)
	go test -count=1 -timeout 15m ./e2e/interop
