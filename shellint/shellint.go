// Package shellint makes the text of Everest's shell integration: shell.sh and shell.fish,
// the shims, and the one marked block that reads a script from a start-up file. It finds
// and reads the user's files but writes none; package installer does that.
package shellint

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// A Shell is one that Everest can wire.
type Shell string

// The supported shells.
const (
	Bash Shell = "bash"
	Zsh  Shell = "zsh"
	Fish Shell = "fish"
)

// Shells lists the supported shells.
func Shells() []Shell { return []Shell{Bash, Zsh, Fish} }

// A Machine is what decides which file a shell reads at its start.
type Machine struct {
	Home    string
	OS      string // as runtime.GOOS
	Shell   string // $SHELL
	ZDotDir string // $ZDOTDIR
}

// DefaultShell gives the user's login shell, or the system's default if none is set.
func (m Machine) DefaultShell() (Shell, error) {
	switch name := filepath.Base(m.Shell); {
	case strings.HasPrefix(name, "zsh") || m.Shell == "" && m.OS == "darwin":
		return Zsh, nil
	case strings.HasPrefix(name, "bash") || m.Shell == "" || name == "sh":
		return Bash, nil
	case strings.HasPrefix(name, "fish"):
		return Fish, nil
	default:
		return "", fmt.Errorf("your shell is %s, and Everest wires only bash, zsh and fish; "+
			"choose one with --shell, or start Codex with: everest run codex", name)
	}
}

// StartupFile gives the file that a new terminal's shell reads.
func (m Machine) StartupFile(shell Shell) string {
	if shell == Zsh {
		return filepath.Join(m.zshDir(), ".zshrc")
	}
	if shell == Fish {
		// Not a file in conf.d: those are read first, so the user's own changes to PATH would come before the shims.
		return filepath.Join(m.fishDir(), "config.fish")
	}
	if m.OS != "darwin" {
		return filepath.Join(m.Home, ".bashrc")
	}
	return m.bashLoginFile() // terminals on macOS start login shells
}

// bashLoginFile gives the first of bashLoginFiles that exists, since a login shell reads no other.
func (m Machine) bashLoginFile() string {
	for _, name := range bashLoginFiles {
		if _, err := os.Stat(filepath.Join(m.Home, name)); err == nil {
			return filepath.Join(m.Home, name)
		}
	}
	return filepath.Join(m.Home, bashLoginFiles[0])
}

var bashLoginFiles = []string{".bash_profile", ".bash_login", ".profile"}

// StartupFiles lists every file that the shell might read at its start.
func (m Machine) StartupFiles(shell Shell) []string {
	if shell == Fish {
		snippets, _ := filepath.Glob(filepath.Join(m.fishDir(), "conf.d", "*.fish"))
		return append(snippets, m.StartupFile(Fish))
	}
	dir, names := m.Home, append([]string{".bashrc", ".bash_aliases"}, bashLoginFiles...)
	if shell == Zsh {
		dir, names = m.zshDir(), []string{".zshrc", ".zshenv", ".zprofile", ".zlogin"}
	}
	files := make([]string, len(names))
	for i, name := range names {
		files[i] = filepath.Join(dir, name)
	}
	return files
}

// zshDir also finds a ZDOTDIR that ~/.zshenv sets and does not export.
func (m Machine) zshDir() string {
	if m.ZDotDir != "" {
		return m.ZDotDir
	}
	dir := m.Home
	for _, line := range readLines(filepath.Join(m.Home, ".zshenv")) {
		if match := zdotdirAssignment.FindStringSubmatch(line); match != nil {
			if path, ok := m.expand(match[1]); ok {
				dir = path
			}
		}
	}
	return dir
}

func (m Machine) fishDir() string {
	if dir := os.Getenv("XDG_CONFIG_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "fish")
	}
	return filepath.Join(m.Home, ".config", "fish")
}
