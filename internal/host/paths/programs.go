package paths

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The names that Everest goes by on a user's machine.
const (
	CLIName     = "everest"
	DesktopName = "everest-desktop"
	BundleName  = "Everest.app"
	AppID       = "com.everestagi.everest"
)

// ManagedMarker is a file below an installation's prefix which says that a package manager owns it.
const ManagedMarker = "share/everest/managed"

// Programs is the folder that holds one copy of the command line and, beside it, the tray.
type Programs string

// OwnPrograms gives the folder of the running program, with links resolved.
func OwnPrograms() (Programs, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	return ProgramsOf(program)
}

// ProgramsOf gives the folder of a program that exists, with links resolved.
func ProgramsOf(program string) (Programs, error) {
	program, err := filepath.EvalSymlinks(program)
	return Programs(filepath.Dir(program)), err
}

// InBundle gives the programs of a macOS application.
func InBundle(bundle string) Programs { return Programs(filepath.Join(bundle, "Contents", "MacOS")) }

// CLI is the command line's executable.
func (p Programs) CLI() string { return filepath.Join(string(p), CLIName) }

// Desktop is the tray's executable.
func (p Programs) Desktop() string { return filepath.Join(string(p), DesktopName) }

// HasDesktop reports whether this copy came with the tray.
func (p Programs) HasDesktop() bool {
	_, err := os.Stat(p.Desktop())
	return err == nil
}

// Bundle gives the macOS application that holds the programs, or "".
func (p Programs) Bundle() string {
	if bundle, ok := strings.CutSuffix(string(p), "/Contents/MacOS"); ok && strings.HasSuffix(bundle, ".app") {
		return bundle
	}
	return ""
}

// Managed reports whether a package manager owns this copy.
func (p Programs) Managed() bool {
	dir := string(p) + "/"
	if _, err := os.Stat(filepath.Join(dir, "..", ManagedMarker)); err == nil {
		return true
	}
	return strings.Contains(dir, "/Cellar/") || strings.Contains(dir, "/Caskroom/") ||
		slices.ContainsFunc([]string{"/usr/bin/", "/usr/lib/", "/nix/store/", "/gnu/store/", "/snap/", "/opt/local/"},
			func(prefix string) bool { return strings.HasPrefix(dir, prefix) })
}
