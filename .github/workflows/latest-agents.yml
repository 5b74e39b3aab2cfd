# The agents change every few days. This shows within a week when a new release no longer works through Everest.
name: latest agents

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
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
      - run: make test-latest
