# What every change must pass.
name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          check-latest: true
      # The tests take Node.js, llama.cpp and Ollama from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
      # Ubuntu keeps ordinary users from making the namespaces that Codex's sandbox needs.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
          check-latest: true
      - run: go vet ./...
      - run: go test -timeout 30m ./app/... ./installer ./internal/... ./packaging/... ./shellint ./updater
      - run: scripts/try-mac-app.sh
      - run: make pack
      - run: lipo dist/Everest.app/Contents/MacOS/everest-desktop -verify_arch arm64 x86_64
