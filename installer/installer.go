// Package installer puts Everest into a user's home and takes it out again. It
// records what it creates, so that uninstalling removes that and nothing else.
package installer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"everestagi.com/everest/internal/paths"
	"everestagi.com/everest/internal/safefile"
	"everestagi.com/everest/shellint"
)

// An Installer works on one user's files.
type Installer struct {
	layout  paths.Layout
	machine shellint.Machine
}

// New gives the installer for the user who runs this process.
func New() (*Installer, error) {
	layout, err := paths.FromEnv()
	machine := shellint.Machine{Home: layout.Home, OS: runtime.GOOS, Shell: os.Getenv("SHELL"), ZDotDir: os.Getenv("ZDOTDIR")}
	return &Installer{layout, machine}, err
}

// Options say what to install.
type Options struct {
	// Program is the everest executable that the shell should call.
	Program string
	// Copy first copies Program into the user's bin folder.
	Copy bool
	// Shell defaults to the user's login shell.
	Shell shellint.Shell
	// Force displaces an alias or function with an agent's name.
	Force bool
}

// A Result says where things went.
type Result struct {
	Program     string
	Script      string
	StartupFile string
	Changed     bool // the start-up file was edited
}

// Install wires the shell. It can be repeated, and it checks before it writes.
func (in *Installer) Install(options Options) (result Result, err error) {
	if options.Shell == "" {
		if options.Shell, err = in.machine.DefaultShell(); err != nil {
			return result, err
		}
	}
	record := in.readManifest()
	record.Force = record.Force || options.Force
	result = Result{Program: options.Program, Script: in.layout.ShellScript(), StartupFile: in.machine.StartupFile(options.Shell)}
	commands := []string{"codex"}
	for _, command := range commands {
		if conflict := in.machine.FindConflict(options.Shell, command, result.Script); conflict != nil && !record.Force {
			return result, conflict
		}
	}
	line := shellint.SourceLine(result.Script, in.layout.Home)
	before, after, err := withBlock(result.StartupFile, line)
	if err != nil {
		return result, err
	}

	// The record comes first, so that an install that is cut short can be undone.
	record.noteMissing(in.layout.Config, in.layout.State, result.StartupFile)
	record.StartupFiles = appendOnce(record.StartupFiles, result.StartupFile)
	if options.Copy {
		result.Program = filepath.Join(in.layout.Bin, "everest")
		if err := checkReplaceable(result.Program); err != nil {
			return result, err
		}
		record.noteMissing(in.layout.Bin)
		record.Files = appendOnce(record.Files, result.Program)
	}
	record.Program = result.Program
	if err := in.writeManifest(record); err != nil {
		return result, err
	}
	if options.Copy {
		if err := copyProgram(options.Program, result.Program); err != nil {
			return result, err
		}
	}
	if err := safefile.Write(result.Script, []byte(shellint.Script(result.Program, commands, record.Force)), safefile.PrivateFile); err != nil {
		return result, err
	}
	if result.Changed = after != before; result.Changed {
		if err := safefile.Edit(result.StartupFile, []byte(after), 0o644); err != nil {
			return result, fmt.Errorf("%w; add this line to your shell's start-up file yourself: %s", err, line)
		}
	}
	return result, nil
}

func withBlock(file, line string) (before, after string, err error) {
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", "", err
	}
	if strings.Contains(string(data), "\x00") {
		return "", "", fmt.Errorf("%s is not a text file that a shell can read; save it as UTF-8", file)
	}
	if after, err = shellint.AddBlock(string(data), line); err != nil {
		return "", "", fmt.Errorf("%s: %w", file, err)
	}
	return string(data), after, nil
}

// A Status says what is installed.
type Status struct {
	// StartupFiles hold Everest's block.
	StartupFiles []string
	HasScript    bool
	// Program is the executable that shell.sh calls.
	Program string
	// Conflict is a definition of the user's that may hide Everest's.
	Conflict *shellint.Conflict
}

// Wired reports whether a new terminal gets Everest's functions.
func (s Status) Wired() bool { return s.HasScript && len(s.StartupFiles) > 0 }

// Status reads the user's files.
func (in *Installer) Status() Status {
	record := in.readManifest()
	status := Status{Program: record.Program, HasScript: exists(in.layout.ShellScript())}
	for _, file := range in.startupFiles(record) {
		if data, err := os.ReadFile(file); err == nil && shellint.HasBlock(string(data)) {
			status.StartupFiles = append(status.StartupFiles, file)
		}
	}
	if shell, err := in.machine.DefaultShell(); err == nil && !record.Force {
		status.Conflict = in.machine.FindConflict(shell, "codex", in.layout.ShellScript())
	}
	return status
}

// startupFiles lists where a block may be, even if the record has been lost.
func (in *Installer) startupFiles(record manifest) []string {
	files := slices.Concat(record.StartupFiles, in.machine.StartupFiles(shellint.Bash), in.machine.StartupFiles(shellint.Zsh))
	slices.Sort(files)
	return slices.Compact(files)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func appendOnce(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
