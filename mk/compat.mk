FROM ?= .

.PHONY: test-compat record-release

test-compat: envoy redis ## Check the API, configuration files, names and stored formats of each release
	go test -count=1 ./e2e/compat

record-release: envoy redis ## Add samples of this tree, or of the checkout FROM, to test-compat as RELEASE
	$(if $(RELEASE),,$(error name the release, as in: make record-release RELEASE=v1.2.0))
	go test -count=1 ./e2e/compat -record '$(RELEASE)' -from '$(abspath $(FROM))'
