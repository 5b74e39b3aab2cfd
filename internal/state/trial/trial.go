// Package trial tests Everest on a person's own work. While a trial runs, a random share of conversations gets
// nothing from Everest but counting, and the two groups are compared on what the servers reported and the agents did.
package trial

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"everestagi.com/everest/internal/host/safefile"
	"everestagi.com/everest/internal/state/store"
)

// UsualPercent is the share to hold out that gives an answer soonest.
const UsualPercent = 50

// A Trial is kept in a small file beside the store, so that a request costs one system call while there is none.
type Trial struct {
	// ID is random, and so are the draws that follow from it.
	ID             string    `json:"id"`
	HeldOutPercent int       `json:"held_out_percent"`
	Started        time.Time `json:"started_at"`
	// Stopped is nil while it runs.
	Stopped *time.Time `json:"stopped_at"`
	// IdleSeconds add up the breaks between a stop and the next start.
	IdleSeconds int64 `json:"idle_seconds"`
}

func file(s *store.Store) string { return filepath.Join(filepath.Dir(s.Path()), "trial.json") }

// Read gives the latest trial, or the zero Trial.
func Read(s *store.Store) Trial { return safefile.ReadJSON[Trial](file(s)) }

func (t Trial) save(s *store.Store) error {
	data, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return safefile.Write(file(s), data, safefile.PrivateFile)
}

// IsRunning is false for the zero Trial.
func (t Trial) IsRunning() bool { return t.ID != "" && t.Stopped == nil }

// Length is how long it has run.
func (t Trial) Length(now time.Time) time.Duration {
	if t.Stopped != nil {
		now = *t.Stopped
	}
	return now.Sub(t.Started) - time.Duration(t.IdleSeconds)*time.Second
}

// Describe says whether it runs, since when, and what it holds out.
func (t Trial) Describe() string {
	const day = "Jan 2"
	span := "A trial has been running since " + t.Started.Local().Format(day)
	if t.Stopped != nil {
		span = "A trial ran from " + t.Started.Local().Format(day) + " to " + t.Stopped.Local().Format(day)
	}
	return fmt.Sprintf("%s, with %d%% of conversations held out", span, t.HeldOutPercent)
}

// CheckPercent fails for a share that would leave a group empty.
func CheckPercent(heldOut int) error {
	if heldOut < 1 || heldOut > 99 {
		return fmt.Errorf("a trial holds out from 1 to 99 percent, not %d", heldOut)
	}
	return nil
}

// Begin starts a new trial, in the place of any other.
func Begin(s *store.Store, heldOutPercent int, now time.Time) (Trial, error) {
	t := Trial{ID: rand.Text(), HeldOutPercent: heldOutPercent, Started: now}
	return t, t.save(s)
}

// Resume goes on with a trial that was stopped. Its conversations may have had Everest meanwhile, so only new ones count from now on.
func Resume(s *store.Store, now time.Time) (Trial, error) {
	t := Read(s)
	if t.Stopped == nil {
		return t, nil
	}
	if err := s.DismissMembers(); err != nil {
		return t, err
	}
	t.IdleSeconds += int64(now.Sub(*t.Stopped).Seconds())
	t.Stopped = nil
	return t, t.save(s)
}

// ErrNotRunning is Stop's error.
var ErrNotRunning = errors.New("no trial is running")

// Stop gives every conversation Everest again, and keeps the figures.
func Stop(s *store.Store, now time.Time) error {
	t := Read(s)
	if !t.IsRunning() {
		return ErrNotRunning
	}
	t.Stopped = &now
	return t.save(s)
}

// Draw gives the lot for a conversation's id, or a run's. It is the same every time.
func (t Trial) Draw(name, agent string) store.Lot {
	key := store.KeyOf(t.ID, []string{name})
	heldOut := binary.BigEndian.Uint64(key[8:])%100 < uint64(t.HeldOutPercent)
	return store.Lot{ID: key.ID(), Trial: t.ID, HeldOut: heldOut, Agent: agent}
}

// HoldsOut reports whether a conversation is held out of a trial that is running.
func HoldsOut(s *store.Store, conversation string) bool {
	t := Read(s)
	if !t.IsRunning() {
		return false
	}
	lot, _ := s.LotOf(t.ID, conversation) // what cannot be looked up is in no lot
	return lot.HeldOut
}
