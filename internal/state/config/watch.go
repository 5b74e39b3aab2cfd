package config

import (
	"sync"
	"time"

	"everestagi.com/everest/internal/host/safefile"
)

// A Reading is what the file held at some time, with the variables applied. If Err is set, Config has the defaults.
type Reading struct {
	Config Config
	Err    error
}

// A Watch is the one place that notices a change of the file. It is safe for concurrent use.
type Watch struct {
	File string

	mu      sync.Mutex
	stamp   safefile.Stamp
	current *Reading
}

const savingTime = 250 * time.Millisecond

// Current costs one stat call. It gives the same Reading until the file changes.
func (w *Watch) Current() *Reading {
	w.mu.Lock()
	defer w.mu.Unlock()
	stamp := safefile.StampOf(w.File)
	if w.current != nil && stamp == w.stamp {
		return w.current
	}
	// An editor empties or moves the file before it writes it, and the defaults must not apply in between.
	if w.current != nil && stamp.Size == 0 {
		time.Sleep(savingTime)
		stamp = safefile.StampOf(w.File)
	}
	settings, err := Load(w.File)
	settings.ApplyEnvironment()
	w.stamp, w.current = stamp, &Reading{settings, err}
	return w.current
}
