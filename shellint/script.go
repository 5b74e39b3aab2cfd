package shellint

import (
	"fmt"
	"path/filepath"
	"strings"

	"everestagi.com/everest/internal/text/shellword"
)

// A Setup is what the scripts and shims are made from.
type Setup struct {
	Program  string   // the everest executable
	Commands []string // the agents to wrap
	// Force displaces an alias or function that has a command's name.
	Force bool
	// Shims is the folder to put first on the PATH. It is optional.
	Shims string
}

// Script gives the text that a shell reads at its start. Bash and zsh share one, which uses nothing newer than bash 3.2.
//
// It defines each command as a function that calls the program. The shims cover what no function
// reaches, such as "timeout 30 codex". The functions cover a PATH that has been changed since.
func (s Setup) Script(shell Shell) string {
	language := bourne
	if shell == Fish {
		language = fish
	}
	var script strings.Builder
	fmt.Fprintf(&script, language.preamble, language.quote(s.Program), language.quote(filepath.Dir(s.Program)))
	// A colon cannot stand in a PATH's entry.
	if s.Shims != "" && !strings.Contains(s.Shims, ":") {
		fmt.Fprintf(&script, language.shimsFirst, language.quote(s.Shims))
	}
	layout := language.polite
	if s.Force {
		layout = language.forced
	}
	for _, command := range s.Commands {
		fmt.Fprintf(&script, layout, command)
	}
	return script.String()
}

// A language has the parts of a script, as layouts for fmt.
type language struct {
	quote func(string) string
	// preamble takes the program and its folder, shimsFirst the shims' folder, and the others a command.
	preamble, shimsFirst, polite, forced string
}

var bourne = language{shellword.Quote, preamble, shimsFirst, polite, forced}

const preamble = `# Written by "everest install", which replaces it. "everest uninstall" removes it.
# shellcheck shell=bash

# Other shells may read ~/.profile too.
[ -n "${BASH_VERSION:-}${ZSH_VERSION:-}" ] || return 0

if ! command -v everest >/dev/null 2>&1; then
  PATH="$PATH":%[2]s
fi

function _everest_run {
  if [ -x %[1]s ] && [ -s %[1]s ] && [ -n "${HOME:-}" ]; then
    %[1]s run "$@"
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
`

// A shell inside a shell has the folder already, perhaps behind what its start-up file has just added.
const shimsFirst = `
# Scripts and other programs find the agents here.
_everest_shims=%[1]s
PATH=":$PATH:"
PATH=${PATH//":$_everest_shims:"/:}
export PATH="$_everest_shims${PATH%%:}"
unset _everest_shims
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
