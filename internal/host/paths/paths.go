// Package paths says where Everest keeps its files. The places are the same on
// Linux and macOS, and the XDG variables move them.
package paths

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Layout is one user's set of folders. Every path is absolute.
type Layout struct {
	Home   string
	Bin    string
	Config string
	State  string
	// Data is not Everest's own folder: it holds every program's desktop entry and icon.
	Data string
}

// FromEnv gives the layout of the user who runs this process.
func FromEnv() (Layout, error) {
	home, err := os.UserHomeDir()
	if err == nil {
		home, err = filepath.Abs(home)
	}
	if err != nil {
		return Layout{}, fmt.Errorf("cannot find your home folder: %w", err)
	}
	layout := Under(home)
	// The XDG specification says to ignore a relative path.
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		layout.Config = filepath.Join(dir, "everest")
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		layout.State = filepath.Join(dir, "everest")
	}
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		layout.Data = dir
	}
	if dir := os.Getenv("COMPRESS_BIN_DIR"); dir != "" {
		layout.Bin, err = filepath.Abs(dir)
		if err != nil {
			return Layout{}, fmt.Errorf("COMPRESS_BIN_DIR: %w", err)
		}
	}
	return layout, nil
}

// Under gives the default layout below a home folder.
func Under(home string) Layout {
	return Layout{
		Home:   home,
		Bin:    filepath.Join(home, ".local", "bin"),
		Config: filepath.Join(home, ".config", "everest"),
		State:  filepath.Join(home, ".local", "state", "everest"),
		Data:   filepath.Join(home, ".local", "share"),
	}
}

// CheckOwner fails for root in another user's home, as under "sudo -E". What root made there, that user could no longer write.
func (l Layout) CheckOwner() error {
	for folder := l.State; os.Geteuid() == 0 && folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		info, err := os.Stat(folder)
		if err != nil {
			continue
		}
		if info.Sys().(*syscall.Stat_t).Uid != 0 {
			return fmt.Errorf("%s is another user's, and root would take Everest's files there from them", folder)
		}
		break
	}
	return nil
}

// ConfigFile is the settings file.
func (l Layout) ConfigFile() string { return filepath.Join(l.Config, "config.toml") }

// ShellScript is the script that the shell's start-up file reads.
func (l Layout) ShellScript() string { return filepath.Join(l.Config, "shell.sh") }

// FishScript is ShellScript for fish.
func (l Layout) FishScript() string { return filepath.Join(l.Config, "shell.fish") }

// Shims is the folder that those scripts put first on the PATH. It has a small script for each chosen agent.
func (l Layout) Shims() string { return filepath.Join(l.Config, "shims") }

// IsShims reports whether a folder is Shims, however it is spelled.
func (l Layout) IsShims(folder string) bool {
	ours, ourErr := os.Stat(l.Shims())
	theirs, err := os.Stat(folder)
	return ourErr == nil && err == nil && os.SameFile(ours, theirs)
}

// HideShims takes Shims off this process's PATH. Everest then finds the real agents, and so do the agents' own updaters.
func (l Layout) HideShims() {
	folders := filepath.SplitList(os.Getenv("PATH"))
	if slices.ContainsFunc(folders, l.IsShims) {
		_ = os.Setenv("PATH", strings.Join(slices.DeleteFunc(folders, l.IsShims), ":")) // it fails only for a bad name
	}
}

// Plugins holds the plugins that agents load from Everest's own folder.
func (l Layout) Plugins() string { return filepath.Join(l.State, "plugins") }

// LogFile is where failures are recorded.
func (l Layout) LogFile() string { return filepath.Join(l.State, "everest.log") }

// Display writes the home folder in a path as "~".
func (l Layout) Display(path string) string {
	if rest, ok := strings.CutPrefix(path, l.Home); ok && (rest == "" || rest[0] == '/') {
		return "~" + rest
	}
	return path
}
