.PHONY: bench test-load test-weather

bench: build envoy redis ## Measure the figures of docs/performance.md, in about 35 minutes; FIGURE=cpu measures one
	go build -o bin/bench ./cmd/bench
	bin/bench --chart docs/performance.svg $(if $(SCALE),--scale $(SCALE) --chart bin/performance.svg) $(FIGURE)

test-load: envoy redis ## Run each load-test scenario briefly
	go test -count=1 -timeout 10m ./e2e/load

test-weather: envoy redis ## Test outages, floods, pauses and the limits on memory
	go test -count=1 -timeout 20m ./e2e/weather
