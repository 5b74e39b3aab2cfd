package editors

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/text/shellword"
)

func wrapperName(a *agent.Agent) string { return "everest-" + a.Name() }

func (e Editor) wrapper(a *agent.Agent) string { return filepath.Join(e.folder, wrapperName(a)) }

// As in: everest='/home/ann/.local/bin/everest'
var programLine = regexp.MustCompile(`(?ms)^everest='(.*?)'$`)

// programOfWrapper gives the program that a wrapper calls, or "" if there is no wrapper.
func (e Editor) programOfWrapper(a *agent.Agent) string {
	script, _ := os.ReadFile(e.wrapper(a)) // what cannot be read calls nothing
	match := programLine.FindStringSubmatch(string(script))
	if match == nil {
		return ""
	}
	return strings.ReplaceAll(match[1], `'\''`, "'")
}

// wrapperScript gives the text of the wrapper, which calls program.
func (e Editor) wrapperScript(a *agent.Agent, program string) string {
	folder, pattern := e.family.bundled(a)
	return fmt.Sprintf(wrapperText, a.Name(), shellword.Quote(program), shellword.Quote(folder), pattern)
}

const wrapperText = `#!/bin/sh
# Written by "everest editors wire". "everest editors unwire" removes it, and the setting that names it.
# It starts the editor's own %[1]s through Everest, or directly if Everest is gone.
# shellcheck disable=SC3013 # every sh has -nt

everest=%[2]s
_agent=''

# An update leaves the old version in place for a while. The running one may have put its folder on the PATH.
for _folder in %[3]s/%[4]s; do
  [ -x "$_folder/%[1]s" ] || continue
  case ":$PATH:" in *":$_folder:"*) _agent=$_folder/%[1]s && break ;; esac
  if [ -z "$_agent" ] || [ "$_folder" -nt "${_agent%%/*}" ]; then _agent=$_folder/%[1]s; fi
done

if [ -x "$everest" ] && [ -s "$everest" ] && [ -n "${HOME:-}" ]; then
  exec "$everest" run "${_agent:-%[1]s}" "$@"
fi
exec "${_agent:-%[1]s}" "$@"
`
