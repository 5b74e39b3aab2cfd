package config

import (
	"os"
	"path/filepath"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
)

// The switch is a file of its own, so that it works while config.toml is broken.
func offFile(layout paths.Layout) string { return filepath.Join(layout.Config, "off") }

// Enabled reports whether new results are shortened. It costs one stat call.
func Enabled(layout paths.Layout) bool {
	_, err := os.Stat(offFile(layout))
	return err != nil
}

// SetEnabled moves the switch for every running process.
func SetEnabled(layout paths.Layout, on bool) error {
	if !on {
		return safefile.Write(offFile(layout), []byte("Everest shortens nothing new while this file exists. Run: everest on\n"), safefile.PrivateFile)
	}
	return safefile.Remove(offFile(layout))
}
