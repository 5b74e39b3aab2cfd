package updater

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"everestagi.com/everest/internal/host/paths"
	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/state/config"
)

const checkEvery = 24 * time.Hour

// A Record is what every process knows about the last check.
type Record struct {
	Checked time.Time `json:"checked"`
	// Available is a newer version that was found and not installed.
	Available string `json:"available,omitempty"`
	// Installed is the last version that an update put into Programs.
	Installed   string         `json:"installed,omitempty"`
	InstalledAt time.Time      `json:"installed_at,omitzero"`
	Programs    paths.Programs `json:"programs,omitempty"`
	// Rejected says why the last download failed its verification.
	Rejected string `json:"rejected,omitempty"`
}

func recordFile(layout paths.Layout) string { return filepath.Join(layout.State, "update.json") }

// ReadRecord gives an empty record if there is none that can be read.
func ReadRecord(layout paths.Layout) Record {
	return safefile.ReadJSON[Record](recordFile(layout))
}

func (r *Record) write(layout paths.Layout) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return safefile.Write(recordFile(layout), data, safefile.PrivateFile)
}

// due also holds for a check far in the future, which a wrong clock leaves.
func (r *Record) due() bool { return time.Since(r.Checked).Abs() >= checkEvery }

func (r *Record) note(outcome Outcome, err error, programs paths.Programs) {
	if outcome.Latest == "" {
		return // a failure to connect is not worth showing in the tray
	}
	r.Available, r.Rejected = "", ""
	switch {
	case outcome.Installed:
		r.Installed, r.InstalledAt, r.Programs = outcome.Latest, time.Now(), programs
	case errors.Is(err, ErrUnverified):
		r.Rejected = err.Error()
	case outcome.Available:
		r.Available = outcome.Latest
	}
}

func lock(ctx context.Context, layout paths.Layout) (unlock func(), err error) {
	unlock, err = safefile.Lock(ctx, filepath.Join(layout.State, "update.lock"))
	if err != nil {
		return nil, fmt.Errorf("wait for another update: %w", err)
	}
	return unlock, nil
}

// Due reports whether it is time for the daily check, and the user allows it. It contacts nobody.
// A config file that cannot be read might hold an opt-out, so it counts as one.
func Due(layout paths.Layout, settings config.Config, settingsError error) bool {
	if address() == "" || settingsError != nil || !Automatic(layout, settings) {
		return false
	}
	record := ReadRecord(layout)
	return record.due()
}

func optOutFile(layout paths.Layout) string { return filepath.Join(layout.Config, "no-auto-update") }

// variable reads COMPRESS_AUTO_UPDATE.
func variable() (on, set bool) {
	switch strings.ToLower(strings.TrimSpace(os.Getenv("COMPRESS_AUTO_UPDATE"))) {
	case "0", "false", "no", "off":
		return false, true
	case "1", "true", "yes", "on":
		return true, true
	}
	return false, false
}

// Automatic reports whether neither the variable, its record nor the setting stops automatic checks.
func Automatic(layout paths.Layout, settings config.Config) bool {
	if on, set := variable(); set {
		return on && settings.Updates.Automatic
	}
	_, err := os.Stat(optOutFile(layout))
	return settings.Updates.Automatic && err != nil
}

// SetAutomatic changes the setting. Switching it on also drops a recorded opt-out.
func SetAutomatic(layout paths.Layout, on bool) error {
	if allowed, set := variable(); on && set && !allowed {
		return errors.New("COMPRESS_AUTO_UPDATE=0 is set, which stops automatic updates")
	}
	if err := config.Set(layout.ConfigFile(), config.Change{Key: "updates.automatic", Value: on}); err != nil || !on {
		return err
	}
	return safefile.Remove(optOutFile(layout))
}

// RecordOptOut keeps the value of COMPRESS_AUTO_UPDATE, if it has one, for a tray
// that starts at login and sees no shell variables.
func RecordOptOut(layout paths.Layout) error {
	on, set := variable()
	if on {
		return safefile.Remove(optOutFile(layout))
	}
	if _, err := os.Stat(optOutFile(layout)); !set || err == nil {
		return nil
	}
	const text = "Everest makes no automatic update check while this file exists. COMPRESS_AUTO_UPDATE=0 made it.\n"
	return safefile.WriteUnsynced(optOutFile(layout), []byte(text), safefile.PrivateFile)
}
