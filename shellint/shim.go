package shellint

import (
	"fmt"

	"everestagi.com/everest/internal/text/shellword"
)

// Shim gives the script that stands in for a command in the folder of shims. It runs
// nothing but the shell's own commands, so it needs nothing on the PATH but the agent.
func (s Setup) Shim(command string) string {
	return fmt.Sprintf(shim, command, shellword.Quote(s.Program), shellword.Quote(s.Shims))
}

const shim = `#!/bin/sh
# Written by "everest install", which replaces it. "everest uninstall" removes it.
# It starts the real %[1]s through Everest, or directly if Everest is gone.
# shellcheck disable=SC3013 # every sh has -ef

everest=%[2]s
_shims=%[3]s

# The agent gets a PATH without the shims, so that nothing comes back here and its updater finds the real program.
# An agent further along the PATH is preferred: one before this folder may be a wrapper that has just called us.
_rest=$PATH: _kept='' _passed='' _before='' _real=''
while [ -n "$_rest" ]; do
  _folder=${_rest%%%%:*} _rest=${_rest#*:}
  if [ "$_folder" -ef "$_shims" ]; then
    [ -n "$_passed" ] || _passed=yes _before=$_real _real=''
    continue
  fi
  _kept=$_kept:$_folder _file=${_folder:-.}/%[1]s
  if [ -z "$_real" ] && [ -f "$_file" ] && [ -x "$_file" ] && ! [ "$_file" -ef "$_shims/%[1]s" ]; then
    _real=$_file
  fi
done
PATH=${_kept#:} _real=${_real:-$_before}
if [ -z "$_real" ]; then
  echo "%[1]s: command not found" >&2
  exit 127
fi

if [ -x "$everest" ] && [ -s "$everest" ] && [ -n "${HOME:-}" ]; then
  exec "$everest" run "$_real" "$@"
fi

# Everest's own flags mean nothing to the agent.
_rest=''
for _arg in "$@"; do
  shift
  case "$_rest$_arg" in
    --uncompressed | --no-compress) continue ;;
    --) _rest=after ;;
  esac
  set -- "$@" "$_arg"
done
exec "$_real" "$@"
`
