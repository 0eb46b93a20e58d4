name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  make:
    name: ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        # The targets of .ci/run. Each installs the tools it needs.
        target:
          - lint
          - lint-kubernetes
          - test
          - test-long
          - demo
          - test-compat
          - test-interop
          - test-browser
          - test-keycloak
          - test-sidecar
          - test-gateways
          - lint-gateways
          - test-valkey
          - test-monitoring
          - test-load
          - test-weather
          - test-dist
          - test-image
          - test-kubernetes
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
          cache-dependency-path: "**/go.sum"
      - uses: mamba-org/setup-micromamba@v2
      - run: make ${{ matrix.target }}
