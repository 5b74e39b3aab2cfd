package shellint

import (
	"fmt"
	"path/filepath"
	"strings"
)

// Script gives the text of shell.sh, which defines each command as a function
// that calls program. With force it displaces an alias or function of that name.
// It uses nothing newer than bash 3.2.
func Script(program string, commands []string, force bool) string {
	var script strings.Builder
	fmt.Fprintf(&script, preamble, quote(program), quote(filepath.Dir(program)))
	for _, command := range commands {
		layout := polite
		if force {
			layout = forced
		}
		fmt.Fprintf(&script, layout, command)
	}
	return script.String()
}

const preamble = `# Written by "everest install", which replaces it. "everest uninstall" removes it.
# shellcheck shell=bash

# Other shells may read ~/.profile too.
[ -n "${BASH_VERSION:-}${ZSH_VERSION:-}" ] || return 0

if ! command -v everest >/dev/null 2>&1; then
  PATH="$PATH":%[2]s
fi

function _everest_run {
  if [ -x %[1]s ]; then
    %[1]s run "$@"
    return
  fi
  # Everest is gone: start the agent itself, without Everest's own flags.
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
`

// The "function" keyword keeps an alias of the same name from being expanded.
const (
	polite = `
# A function of your own with this name stays.
if ! typeset -f %[1]s >/dev/null; then
  function %[1]s { _everest_run %[1]s "$@"; }
fi
`
	forced = `
unalias %[1]s 2>/dev/null || true
function %[1]s { _everest_run %[1]s "$@"; }
`
)
