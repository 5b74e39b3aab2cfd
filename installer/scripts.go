package installer

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/shellint"
)

// script is the file that a shell's start-up file reads.
func (in *Installer) script(shell shellint.Shell) string {
	if shell == shellint.Fish {
		return in.layout.FishScript()
	}
	return in.layout.ShellScript()
}

// writeScripts writes every shell's script, so that all the shells that were ever wired wrap the same agents.
func (in *Installer) writeScripts(record manifest) (err error) {
	setup := shellint.Setup{Program: record.Program, Commands: record.agents(), Force: record.Force, Shims: in.layout.Shims()}
	for _, command := range setup.Commands {
		err = errors.Join(err, safefile.Write(filepath.Join(setup.Shims, command), []byte(setup.Shim(command)), 0o700))
	}
	shims, _ := os.ReadDir(setup.Shims) // if it is missing, the writes have said so
	for _, shim := range shims {
		if !slices.Contains(setup.Commands, shim.Name()) {
			err = errors.Join(err, safefile.Remove(filepath.Join(setup.Shims, shim.Name())))
		}
	}
	for _, shell := range []shellint.Shell{shellint.Bash, shellint.Fish} {
		err = errors.Join(err, safefile.Write(in.script(shell), []byte(setup.Script(shell)), safefile.PrivateFile))
	}
	return err
}
