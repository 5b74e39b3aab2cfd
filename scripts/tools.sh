#!/bin/sh
# Installs what the tests and checks need and this machine lacks. Pinned tools go
# into .tools; zsh, shellcheck and Node.js come from the system's package manager.
set -eu
cd "$(dirname "$0")/.."
tools=$PWD/.tools
PATH=$tools/bin:$PATH
mkdir -p "$tools/bin"

agents="@openai/codex@0.169.0 @anthropic-ai/claude-code@2.1.328 opencode-ai@1.18.33"
linter=2.12.2

has() { command -v "$1" >/dev/null 2>&1; }

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

install_packages() {
  echo "installing: $*"
  if has apt-get; then
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
  elif has brew; then
    brew install "$@"
  elif has dnf; then
    as_root dnf install -y "$@"
  else
    echo "please install these, then try again: $*" >&2
    exit 1
  fi
}

for_tests() {
  set --
  for program in zsh npm; do
    has "$program" || set -- "$@" "$program"
  done
  has rg || set -- "$@" ripgrep
  [ $# = 0 ] || install_packages "$@"

  if [ "$(cat "$tools/agents" 2>/dev/null)" != "$agents" ]; then
    # shellcheck disable=SC2086 # a list of words
    npm install --prefix "$tools" --no-audit --no-fund --no-package-lock --loglevel=error $agents
    echo "$agents" >"$tools/agents"
  fi
}

for_checks() {
  has shellcheck || install_packages shellcheck
  golangci-lint version 2>/dev/null | grep -q "version $linter" && return
  if has micromamba && micromamba create -q -y -p "$tools/conda" -c conda-forge "golangci-lint=$linter"; then
    ln -sf "$tools/conda/bin/golangci-lint" "$tools/bin/golangci-lint"
  else
    GOBIN=$tools/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$linter"
  fi
}

case ${1:-} in
  tests) for_tests ;;
  checks) for_checks ;;
  *)
    echo "usage: $0 tests|checks" >&2
    exit 2
    ;;
esac
