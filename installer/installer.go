// Package installer puts Everest into a user's home and takes it out again. It
// records what it creates, so that uninstalling removes that and nothing else.
package installer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"everestagi.com/everest/internal/agent"
	"everestagi.com/everest/internal/agent/agents"
	"everestagi.com/everest/internal/agent/editors"
	"everestagi.com/everest/internal/agent/hooks"
	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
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
	// Desktop is the tray's executable, or "" to install the command line alone.
	Desktop string
	// Copy first copies the programs into the user's bin folder, or their macOS
	// bundle into ~/Applications.
	Copy bool
	// Shell defaults to the user's login shell.
	Shell shellint.Shell
	// Agents are the commands to wrap. The default is the earlier choice, or else every agent that is found, or else Codex.
	Agents []string
	// Force displaces an alias or function with an agent's name.
	Force bool
}

// A Result says where things go.
type Result struct {
	Program     string
	Desktop     string
	Script      string
	StartupFile string
	// LoginFile is set if that file needs the block too, since it puts an agent's folder before the shims.
	LoginFile string
	// LoginItem is set when this install makes the tray start at login.
	LoginItem string
	Agents    []string
	Changed   bool // a start-up file was edited
}

// Plan says where Install would put things. It writes nothing.
func (in *Installer) Plan(options Options) (result Result, err error) {
	shell, err := in.shell(options)
	if err != nil {
		return result, err
	}
	record := in.readManifest()
	result = Result{Script: in.script(shell), StartupFile: in.machine.StartupFile(shell), Agents: options.Agents}
	if len(result.Agents) == 0 {
		result.Agents = record.defaultAgents()
	}
	result.LoginFile = in.machine.LoginFileThatHides(shell, result.Agents)
	result.Program, result.Desktop = in.destinations(options)
	// Only the first time: a login item that the user has switched off stays off.
	if options.Desktop != "" && (record.Desktop == "" || in.StartsAtLogin()) {
		result.LoginItem = in.loginItem()
	}
	return result, nil
}

func (in *Installer) shell(options Options) (shellint.Shell, error) {
	if options.Shell != "" {
		return options.Shell, nil
	}
	return in.machine.DefaultShell()
}

// Install wires the shell and sets up the tray. It can be repeated, and it checks before it writes.
func (in *Installer) Install(options Options) (result Result, err error) {
	result, err = in.Plan(options)
	if err != nil {
		return result, err
	}
	shell, _ := in.shell(options) // Plan has checked it
	record := in.readManifest()
	record.Force = record.Force || options.Force
	record.Program = result.Program
	record.Agents = result.Agents
	if conflict := in.conflict(shell, record); conflict != nil {
		return result, conflict
	}
	record.noteMissing(in.layout.Config, in.layout.State, result.StartupFile)
	edits, err := planBlocks(&record, result, shell.SourceLine(result.Script, in.layout.Home))
	if err != nil {
		return result, err
	}
	writes, err := in.planCopies(&record, options, result)
	if err != nil {
		return result, err
	}
	writes = append(writes, in.planDesktop(&record, result)...)

	// The record comes first, so that an install that is interrupted can be undone.
	if err := in.writeManifest(record); err != nil {
		return result, err
	}
	for _, write := range writes {
		if err := write(); err != nil {
			return result, err
		}
	}
	if err := in.writeScripts(record); err != nil {
		return result, err
	}
	result.Changed = len(edits) > 0
	for _, edit := range edits {
		if err := edit(); err != nil {
			return result, err
		}
	}
	return result, nil
}

// planBlocks gives an edit for each start-up file that lacks a block with line.
func planBlocks(record *manifest, result Result, line string) (edits []plannedWrite, err error) {
	for _, file := range []string{result.StartupFile, result.LoginFile} {
		if file == "" {
			continue
		}
		before, after, err := withBlock(file, line)
		if err != nil {
			return nil, err
		}
		record.StartupFiles = appendOnce(record.StartupFiles, file)
		if after == before {
			continue
		}
		edits = append(edits, func() error {
			if err := safefile.Edit(file, []byte(after), 0o644); err != nil {
				return fmt.Errorf("%w; add this line to your shell's start-up file yourself: %s", err, line)
			}
			return nil
		})
	}
	return edits, nil
}

// A plannedWrite is one change to the user's files. It runs only after all of the install's checks have passed.
type plannedWrite func() error

// Wrap changes which commands the installed scripts and shims wrap.
func (in *Installer) Wrap(agents []string) error {
	record := in.readManifest()
	record.Agents = agents
	if len(agents) == 0 {
		return errors.New("choose at least one agent")
	}
	if record.Program == "" {
		return errors.New("the shell is not wired yet; install Everest first")
	}
	for _, shell := range shellint.Shells() {
		if conflict := in.conflict(shell, record); conflict != nil && slices.Contains(record.StartupFiles, in.machine.StartupFile(shell)) {
			return conflict
		}
	}
	if err := in.writeManifest(record); err != nil {
		return err
	}
	return in.writeScripts(record)
}

func (in *Installer) conflict(shell shellint.Shell, record manifest) *shellint.Conflict {
	if record.Force {
		return nil
	}
	for _, command := range record.agents() {
		if conflict := in.machine.FindConflict(shell, command, in.script(shell)); conflict != nil {
			return conflict
		}
	}
	return nil
}

// DefaultShell gives the shell that Install wires unless it is told another.
func (in *Installer) DefaultShell() (shellint.Shell, error) { return in.machine.DefaultShell() }

func withBlock(file, line string) (before, after string, err error) {
	data, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", "", err
	}
	if strings.Contains(string(data), "\x00") {
		return "", "", fmt.Errorf("%s is not a text file that a shell can read; save it as UTF-8", file)
	}
	after, err = shellint.AddBlock(string(data), line)
	if err != nil {
		return "", "", fmt.Errorf("%s: %w", file, err)
	}
	return string(data), after, nil
}

// A Status says what is installed.
type Status struct {
	// StartupFiles hold Everest's block.
	StartupFiles []string
	HasScript    bool
	// Script is the one that the user's login shell reads.
	Script string
	// HasShims is false for an install from before there were shims, which covers typed commands alone.
	HasShims bool
	// Program is the executable that shell.sh calls.
	Program string
	// Desktop is the tray's executable, if one was installed.
	Desktop string
	// Agents are the commands that it wraps.
	Agents []string
	// Conflict is a definition of the user's that may hide Everest's.
	Conflict *shellint.Conflict
}

// Wired reports whether a new terminal gets Everest's functions.
func (s Status) Wired() bool { return s.HasScript && len(s.StartupFiles) > 0 }

// Status reads the user's files.
func (in *Installer) Status() Status {
	record := in.readManifest()
	status := Status{Program: record.Program, Desktop: record.Desktop, Agents: record.agents(), HasScript: exists(in.layout.ShellScript())}
	status.HasShims = exists(in.layout.Shims())
	for _, file := range in.startupFiles(record) {
		if data, err := os.ReadFile(file); err == nil && shellint.HasBlock(string(data)) {
			status.StartupFiles = append(status.StartupFiles, file)
		}
	}
	shell, err := in.machine.DefaultShell()
	status.Script = in.script(shell)
	if err == nil {
		status.Conflict = in.conflict(shell, record)
	}
	return status
}

// startupFiles lists where a block may be, even if the record has been lost.
func (in *Installer) startupFiles(record manifest) []string {
	files := slices.Clone(record.StartupFiles)
	for _, shell := range shellint.Shells() {
		files = append(files, in.machine.StartupFiles(shell)...)
	}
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

// RenewWiring brings the hooks and the editors that are wired up to date. program is the everest executable.
func RenewWiring(layout paths.Layout, program string) error {
	err := editors.Renew(layout, program)
	for _, a := range agents.WithHooks() {
		err = errors.Join(err, hooks.Renew(a, agent.HookTarget{Layout: layout, Program: program, Occasion: agent.Renewal}))
	}
	return err
}
