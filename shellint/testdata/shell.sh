# Written by "everest install", which replaces it. "everest uninstall" removes it.
# shellcheck shell=bash

# Other shells may read ~/.profile too.
[ -n "${BASH_VERSION:-}${ZSH_VERSION:-}" ] || return 0

if ! command -v everest >/dev/null 2>&1; then
  PATH="$PATH":'/home/dev/.local/bin'
fi

function _everest_run {
  if [ -x '/home/dev/.local/bin/everest' ] && [ -s '/home/dev/.local/bin/everest' ] && [ -n "${HOME:-}" ]; then
    '/home/dev/.local/bin/everest' run "$@"
    return
  fi
  # Everest is gone, or has no home to work in: start the agent itself, without Everest's own flags.
  local arg rest=
  for arg in "$@"; do
    shift
    case "$rest$arg" in
      --uncompressed | --no-compress) continue ;;
      --) rest=after ;;
    esac
    set -- "$@" "$arg"
  done
  command "$@"
}

# Scripts and other programs find the agents here.
_everest_shims='/home/dev/.config/everest/shims'
PATH=":$PATH:"
PATH=${PATH//":$_everest_shims:"/:}
export PATH="$_everest_shims${PATH%:}"
unset _everest_shims

# A function of your own with this name stays.
if ! typeset -f codex >/dev/null; then
  function codex { _everest_run codex "$@"; }
fi
