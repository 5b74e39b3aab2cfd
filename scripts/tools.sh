#!/bin/sh
# Installs what the tests and checks need and this machine lacks. Pinned tools go
# into .tools; shells, Node.js, the GUI libraries and the headless
# desktop come from the system's package manager.
set -eu
cd "$(dirname "$0")/.."
tools=$PWD/.tools
PATH=$tools/bin:$PATH
mkdir -p "$tools/bin"

agents="@openai/codex@0.177.3 @anthropic-ai/claude-code@2.1.358 opencode-ai@1.19.5"
agents="$agents @earendil-works/pi-coding-agent@1.11.0 @google/gemini-cli@0.72.0 @github/copilot@1.0.102"
codex_adapter=@agentclientprotocol/codex-acp@2.13.0
claude_adapter=@agentclientprotocol/claude-agent-acp@0.117.1
typescript=typescript@7.1.2
linter=2.12.2
nfpm=2.48.0
actionlint=1.7.12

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

# Debian's names. Elsewhere on Linux, scripts/gui-missing.sh says what to install.
install_missing_debs() {
  has dpkg-query || return 0
  for package in "$@"; do
    shift
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || set -- "$@" "$package"
  done
  [ $# = 0 ] || install_packages "$@"
}

for_gui() { install_missing_debs gcc libc6-dev pkg-config libgl1-mesa-dev xorg-dev libxkbcommon-dev; }

for_packages() {
  [ "$(uname -s)" = Darwin ] || has nfpm || GOBIN=$tools/bin go install "github.com/goreleaser/nfpm/v2/cmd/nfpm@v$nfpm"
}

# pinned NAME VERSION PACKAGE prefers conda-forge's build, which saves minutes of compiling.
pinned() {
  "$1" --version 2>/dev/null | grep -qF "$2" && return
  if has micromamba && micromamba create -q -y -p "$tools/conda-$1" -c conda-forge "$1=$2"; then
    ln -sf "$tools/conda-$1/bin/$1" "$tools/bin/$1"
  else
    GOBIN=$tools/bin go install "$3@v$2"
  fi
}

# from_conda PACKAGE PROGRAM SUBJECT is for a program that no system's packages have. The tests of the subject are skipped without it.
from_conda() {
  if ! has micromamba; then
    echo "the tests of $3 will be skipped: put $2 or micromamba on the PATH to run them" >&2
    return
  fi
  micromamba create -q -y -p "$tools/conda-$2" -c conda-forge "$1"
  ln -sf "$tools/conda-$2/bin/$2" "$tools/bin/$2"
}

# from_npm FOLDER PACKAGE...
from_npm() {
  folder=$1
  shift
  [ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ] || return 0
  npm install --prefix "$folder" --no-audit --no-fund --no-package-lock --loglevel=error "$@"
  echo "$*" >"$folder/installed"
}

for_tests() {
  for_gui
  for_packages
  install_missing_debs xvfb xauth dbus dbus-x11 openbox xfce4-panel dunst gnome-keyring libglib2.0-bin libgl1-mesa-dri \
    fonts-dejavu-core xdotool x11-utils imagemagick desktop-file-utils rpm
  set --
  for program in zsh fish npm curl git; do
    has "$program" || set -- "$@" "$program"
  done
  has rg || set -- "$@" ripgrep
  [ $# = 0 ] || install_packages "$@"

  node -e 'const [major, minor] = process.versions.node.split(".").map(Number); process.exit(+(major * 100 + minor < 2219))' ||
    from_conda nodejs=26 node 'Pi and of the adapters for Zed, which need Node.js 22.19'
  has llama-server || from_conda 'llama.cpp=*=cpu*' llama-server 'llama.cpp'
  has ollama || from_conda 'ollama=*=cpu*' ollama 'Ollama'
  # shellcheck disable=SC2086 # a list of words
  from_npm "$tools" $agents "$typescript"
  from_npm "$tools/codex-acp" "$codex_adapter"
  from_npm "$tools/claude-acp" "$claude_adapter"
}

# The newest agents go beside the pinned ones, which stay as they are.
for_latest() {
  for_tests
  set --
  for agent in $agents; do
    set -- "$@" "${agent%@*}@latest"
  done
  npm install --prefix "$tools/latest" --no-audit --no-fund --no-package-lock --loglevel=error "$@" "$typescript"
  npm ls --prefix "$tools/latest" --depth=0
}

for_checks() {
  has shellcheck || install_packages shellcheck
  for_gui
  pinned golangci-lint "$linter" github.com/golangci/golangci-lint/v2/cmd/golangci-lint
  pinned actionlint "$actionlint" github.com/rhysd/actionlint/cmd/actionlint
}

case ${1:-} in
  tests) for_tests ;;
  latest) for_latest ;;
  checks) for_checks ;;
  gui) for_gui ;;
  packages) for_packages ;;
  *)
    echo "usage: $0 tests|latest|checks|gui|packages" >&2
    exit 2
    ;;
esac
