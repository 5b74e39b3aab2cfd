package config

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
)

// The switch is a file of its own, so that it works while config.toml is broken.
func offFile(layout paths.Layout) string { return filepath.Join(layout.Config, "off") }

// A pause's file ends with this and a time. Nothing removes it when that time comes.
const pausePrefix = "Everest shortens nothing new until "

// A Switch is the state of the on/off switch.
type Switch struct {
	On bool `json:"enabled"`
	// PausedUntil is set while Everest is off, and will come on again by itself.
	PausedUntil *time.Time `json:"paused_until"`
}

// ReadSwitch gives the switch as it stands at a time. While Everest is on, it costs one system call.
func ReadSwitch(layout paths.Layout, now time.Time) Switch {
	if _, err := os.Stat(offFile(layout)); err != nil {
		return Switch{On: true}
	}
	data, err := os.ReadFile(offFile(layout))
	if errors.Is(err, fs.ErrNotExist) {
		return Switch{On: true}
	}
	end, err := time.Parse(time.RFC3339Nano, strings.TrimSpace(strings.TrimPrefix(safefile.Text(data), pausePrefix)))
	switch {
	case err != nil:
		return Switch{}
	case end.After(now):
		return Switch{PausedUntil: &end}
	}
	return Switch{On: true}
}

// Enabled reports whether new results are shortened.
func Enabled(layout paths.Layout) bool { return ReadSwitch(layout, time.Now()).On }

// SetEnabled moves the switch for every running process. It ends a pause.
func SetEnabled(layout paths.Layout, on bool) error {
	if !on {
		return safefile.Write(offFile(layout), []byte("Everest shortens nothing new while this file exists. Run: everest on\n"), safefile.PrivateFile)
	}
	return safefile.Remove(offFile(layout))
}

// Pause switches Everest off until a time, for every running process.
func Pause(layout paths.Layout, until time.Time) error {
	return safefile.Write(offFile(layout), []byte(pausePrefix+until.Format(time.RFC3339Nano)+"\n"), safefile.PrivateFile)
}
