#!/bin/sh
# Installs Everest for this user, with no sudo:
#
#   curl -fsSL RELEASE_ADDRESS/install.sh | sh
#   curl -fsSL RELEASE_ADDRESS/install.sh | sh -s -- --uninstall [--purge]
#
# Other flags go to "everest install". COMPRESS_BIN_DIR moves the programs, and
# COMPRESS_DOWNLOAD_BASE_URL names another release address.
set -eu

# "make dist" fills this in.
release_url=''

fail() {
  printf 'everest: %s\n' "$*" >&2
  exit 1
}

has() { command -v "$1" >/dev/null 2>&1; }

# Looks for Everest's module path, rather than running what may be a stranger's program.
is_ours() { [ -f "$1" ] && LC_ALL=C grep -q 'everestagi\.com/everest/cmd/everest' "$1"; }

uninstall() {
  for program in "$bin/everest" "$(command -v everest || true)"; do
    if is_ours "$program"; then exec "$program" uninstall "$@" </dev/null; fi
  done
  [ ! -e "$bin/everest" ] || fail "$bin/everest is another program, so it stays"
  echo "everest: it is not installed in $bin" >&2
}

find_platform() {
  case $(uname -s) in
    Linux) os=linux ;;
    Darwin) os=darwin ;;
    *) fail "it runs on macOS and Linux, not on $(uname -s)" ;;
  esac
  case $(uname -m) in
    x86_64 | amd64) arch=amd64 ;;
    aarch64 | arm64) arch=arm64 ;;
    *) fail "there is no release for $(uname -m); build it from source with: make install" ;;
  esac
  # A shell under Rosetta calls Apple silicon Intel.
  if [ "$os" = darwin ] && [ "$(sysctl -n hw.optional.arm64 2>/dev/null)" = 1 ]; then arch=arm64; fi
}

find_address() {
  base=${COMPRESS_DOWNLOAD_BASE_URL:-$release_url}
  base=${base%/}
  [ -n "$base" ] || fail "this script has no release address; set COMPRESS_DOWNLOAD_BASE_URL"
  if printf '%s\n' "$base" | grep -Eq '^http://(localhost|127(\.[0-9]+){3}|\[::1\])(:[0-9]+)?(/|$)'; then
    protocols='=http,https'
  elif [ "${base#https://}" != "$base" ]; then
    protocols='=https'
  else
    fail "the release address must use HTTPS, or be on this machine"
  fi
}

download() {
  curl -fsSL --proto "$protocols" --proto-redir =https --connect-timeout 30 -o "$work/$1" "$base/$1" || fail "$1 could not be downloaded"
}

sha256() {
  if has sha256sum; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}

install() {
  if [ -e "$bin/everest" ] && ! is_ours "$bin/everest"; then
    fail "$bin/everest is another program; move it, or choose a folder with COMPRESS_BIN_DIR"
  fi
  has curl || fail "this script needs curl"
  has sha256sum || has shasum || fail "this script needs sha256sum or shasum"
  find_platform
  find_address
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  trap 'exit 1' HUP INT TERM

  download checksums.txt
  line=$(tr -d '\r' <"$work/checksums.txt" | grep -E "^[0-9a-f]{64}  everest_[0-9.]+_${os}_$arch\.tar\.gz\$" | tail -n 1)
  [ -n "$line" ] || fail "there is no release for $os on $arch; build it from source with: make install"
  archive=${line##* }
  echo "everest: downloading $archive" >&2
  download "$archive"
  [ "$(sha256 "$work/$archive")" = "${line%% *}" ] || fail "$archive does not match its SHA-256 checksum; nothing was installed"

  tar -xzf "$work/$archive" -C "$work"
  program=$work/everest
  [ "$os" = linux ] || program=$work/Everest.app/Contents/MacOS/everest
  "$program" --version >/dev/null || fail "the program does not start here; if $work forbids programs, set TMPDIR"
  "$program" install --copy "$@" </dev/null
}

main() {
  bin=${COMPRESS_BIN_DIR:-$HOME/.local/bin}
  action=install
  for arg in "$@"; do
    shift
    case $arg in
      -h | --help) action=help ;;
      --uninstall) [ "$action" = help ] || action=uninstall ;;
      *) set -- "$@" "$arg" ;;
    esac
  done
  case $action in
    help) echo "usage: install.sh [--shell bash|zsh|fish] [--agents LIST] [--no-desktop] [--force], or install.sh --uninstall [--purge]" ;;
    uninstall) uninstall "$@" ;;
    install) install "$@" ;;
  esac
}

# Last, so that a download that is cut short does nothing.
main "$@"
