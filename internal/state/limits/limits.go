// Package limits keeps what the vendors last said about a subscription's limits. Each window is
// a small file of its own, so that any process can replace or read it without a lock or a database.
package limits

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"everestagi.com/everest/internal/host/safefile"
)

// A Plan is a vendor's subscription, by the name that people know.
type Plan string

// The plans.
const (
	ChatGPT Plan = "ChatGPT"
	Claude  Plan = "Claude"
)

// NearlyUsedPercent is the use of a limit that is worth a warning.
const NearlyUsedPercent = 90

// A Window is a span of time in which a plan allows only so much use. Other devices draw on it too.
type Window struct {
	Plan Plan `json:"plan"`
	// Account tells one login's windows from another's. It is the start of a hash, and empty if the login is not known.
	Account string `json:"account,omitempty"`
	// AmongSeveral is set by Read if the plan has windows of another account too.
	AmongSeveral bool `json:"among_several,omitempty"`
	// Key is the vendor's name for it, such as "primary" or "5h".
	Key string `json:"key"`
	// Minutes is its length; 0 if the vendor did not say.
	Minutes     int        `json:"window_minutes,omitempty"`
	UsedPercent float64    `json:"used_percent"`
	ResetsAt    *time.Time `json:"resets_at"`
	SeenAt      time.Time  `json:"seen_at"`
}

const (
	minutesInHour = 60
	minutesInDay  = 24 * minutesInHour
	minutesInWeek = 7 * minutesInDay
)

// Owner names the plan, and the account where that is needed: "ChatGPT", or "ChatGPT (account 3fa2c1)".
func (w Window) Owner() string {
	if w.AmongSeveral {
		return fmt.Sprintf("%s (account %s)", w.Plan, w.Account)
	}
	return string(w.Plan)
}

// OfAccount gives the windows as those of a login, by its vendor's id for it. That may be empty.
func OfAccount(id string, windows []Window) []Window {
	if id == "" {
		return windows
	}
	hash := sha256.Sum256([]byte(id))
	for i := range windows {
		windows[i].Account = hex.EncodeToString(hash[:3])
	}
	return windows
}

// Name calls a window by its length, as in "5-hour limit" and "weekly limit".
func (w Window) Name() string {
	// A length may be given a minute short or long, such as 299.
	hours := (w.Minutes + 1) / minutesInHour
	wholeHours := hours > 0 && w.Minutes-hours*minutesInHour <= 1
	switch minutes := hours * minutesInHour; {
	case w.Minutes == 0:
		return w.Key + " limit"
	case !wholeHours:
		return fmt.Sprintf("%d-minute limit", w.Minutes)
	case minutes == minutesInWeek:
		return "weekly limit"
	case minutes == minutesInDay:
		return "daily limit"
	case minutes%minutesInDay == 0:
		return fmt.Sprintf("%d-day limit", minutes/minutesInDay)
	}
	return fmt.Sprintf("%d-hour limit", hours)
}

// Use says how much is used, as in "5-hour limit 42% used". It rounds down, so that 100% means that nothing is left.
func (w Window) Use() string {
	return fmt.Sprintf("%s %.0f%% used", w.Name(), math.Floor(w.UsedPercent))
}

// Describe adds the reset to Use, in local time: "5-hour limit 42% used, resets 14:30".
func (w Window) Describe(now time.Time) string {
	if w.ResetsAt == nil {
		return w.Use()
	}
	return w.Use() + ", resets " + Clock(*w.ResetsAt, now)
}

// Clock writes a time that lies ahead as briefly as is clear: "14:30", "Tue 14:30" or "Jan 9 14:30".
func Clock(at, now time.Time) string {
	at = at.In(now.Location())
	switch {
	case at.Format(time.DateOnly) == now.Format(time.DateOnly):
		return at.Format("15:04")
	case at.Before(now.AddDate(0, 0, 6)):
		return at.Format("Mon 15:04")
	}
	return at.Format("Jan 2 15:04")
}

// A window whose length and reset are both unknown is taken to be as short as the vendors' shortest.
const shortestMinutes = 5 * minutesInHour

// isCurrent reports whether the figure can still be right.
func (w Window) isCurrent(now time.Time) bool {
	if w.ResetsAt != nil {
		return w.ResetsAt.After(now)
	}
	return now.Sub(w.SeenAt) < time.Duration(cmp.Or(w.Minutes, shortestMinutes))*time.Minute
}

// Folder is where the windows are kept below the state folder. A change in it is a change of what Read gives.
func Folder(stateDir string) string { return filepath.Join(stateDir, "limits") }

// An unchanged figure is written again only this often.
const rewriteAfter = time.Minute

// Save replaces the stored figures of some windows.
func Save(stateDir string, windows []Window) (err error) {
	for _, window := range windows {
		name := strings.TrimSuffix(strings.ToLower(string(window.Plan))+"-"+window.Key+"-"+window.Account, "-")
		file := filepath.Join(Folder(stateDir), name+".json")
		stored := safefile.ReadJSON[Window](file)
		if stored.Describe(window.SeenAt) == window.Describe(window.SeenAt) && window.SeenAt.Sub(stored.SeenAt).Abs() < rewriteAfter {
			continue
		}
		data, encodeErr := json.Marshal(window)
		if encodeErr != nil {
			return errors.Join(err, encodeErr)
		}
		err = errors.Join(err, safefile.WriteUnsynced(file, data, safefile.PrivateFile))
	}
	return err
}

// Read gives the windows that have not been reset since they were seen: by plan and account, and the shortest first. It is never nil.
func Read(stateDir string, now time.Time) []Window {
	windows := []Window{}
	files, _ := os.ReadDir(Folder(stateDir)) // with no folder there are no windows
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".json" {
			continue
		}
		if window := safefile.ReadJSON[Window](filepath.Join(Folder(stateDir), file.Name())); window.isCurrent(now) {
			windows = append(windows, window)
		}
	}
	windows = withoutSuperseded(windows)
	for i, window := range windows {
		windows[i].AmongSeveral = window.Account != "" && slices.ContainsFunc(windows, func(other Window) bool {
			return other.Plan == window.Plan && other.Account != window.Account
		})
	}
	slices.SortStableFunc(windows, func(a, b Window) int {
		return cmp.Or(cmp.Compare(a.Plan, b.Plan), cmp.Compare(a.Account, b.Account), cmp.Compare(a.Minutes, b.Minutes))
	})
	return windows
}

// withoutSuperseded drops a figure whose account is not known once there is a later one: it is most likely the same account's.
func withoutSuperseded(windows []Window) []Window {
	return slices.DeleteFunc(slices.Clone(windows), func(window Window) bool {
		return window.Account == "" && slices.ContainsFunc(windows, func(other Window) bool {
			return other.Plan == window.Plan && other.Key == window.Key && other.SeenAt.After(window.SeenAt)
		})
	})
}
