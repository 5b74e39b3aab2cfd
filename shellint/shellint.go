// Package shellint makes the text of Everest's shell integration: shell.sh, and
// the one marked block that reads it from a bash or zsh start-up file. It finds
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
)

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
	default:
		return "", fmt.Errorf("your shell is %s, and Everest wires only bash and zsh; "+
			"choose one with --shell, or start Codex with: everest run codex", name)
	}
}

// StartupFile gives the file that a new terminal's shell reads.
func (m Machine) StartupFile(shell Shell) string {
	if shell == Zsh {
		return filepath.Join(m.zshDir(), ".zshrc")
	}
	if m.OS != "darwin" {
		return filepath.Join(m.Home, ".bashrc")
	}
	// Terminals on macOS start login shells, and those read only the first of these that exists.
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

// quote writes text as one word for bash and zsh.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
