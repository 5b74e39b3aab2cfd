package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"everestagi.com/everest/internal/host/instance"
	"everestagi.com/everest/internal/host/paths"
)

const (
	sweepEvery = time.Hour
	// A sweep also follows this many bytes of new originals, so that the size cap holds.
	sweepAfterBytes = 32 << 20
	checkpointEvery = 2 * time.Second

	// A store within both of these is swept in milliseconds, which is less than it takes to start a process for that.
	smallStoreFiles = 200
	smallStoreBytes = 4 << 20
)

// A Housekeeper sweeps the store and flushes it to the disk, for one process. It does that in the
// background, so that nobody waits for it. It is safe for concurrent use.
type Housekeeper struct {
	store  *Store
	limits func() Limits
	// startSweeper hands a sweep to a process that outlives this one.
	startSweeper func() error

	grownBy atomic.Int64
	wake    chan time.Time
	stop    context.CancelFunc
	stopped chan struct{}

	// These belong to its goroutine.
	askedToSweep time.Time
	checkpointed time.Time
}

// StartHousekeeper starts one. It asks for the limits each time, and with none it does not sweep. Stop it before the store is closed.
func StartHousekeeper(s *Store, limits func() Limits) *Housekeeper {
	return startHousekeeper(s, limits, startSweeper)
}

func startHousekeeper(s *Store, limits func() Limits, startSweeper func() error) *Housekeeper {
	ctx, stop := context.WithCancel(context.Background())
	h := &Housekeeper{
		store: s, limits: limits, startSweeper: startSweeper,
		wake: make(chan time.Time, 1), stop: stop, stopped: make(chan struct{}),
	}
	go h.loop(ctx)
	return h
}

// NoteGrowth tells it of a new original.
func (h *Housekeeper) NoteGrowth(bytes int) { h.grownBy.Add(int64(bytes)) }

// Wake has it do whatever is due. It returns at once.
func (h *Housekeeper) Wake(now time.Time) {
	select {
	case h.wake <- now:
	default:
	}
}

// Stop does not wait for the sweep of a large store: that is left to a process of its own.
func (h *Housekeeper) Stop() {
	h.stop()
	<-h.stopped
}

func (h *Housekeeper) loop(ctx context.Context) {
	defer close(h.stopped)
	// A hook stops its housekeeper just after waking it, and a user of hooks may run nothing else that would sweep.
	for ctx.Err() == nil || len(h.wake) > 0 {
		select {
		case <-ctx.Done():
		case now := <-h.wake:
			if err := h.tidy(ctx, now); err != nil {
				h.store.log.Warn("the store could not be tidied", "cause", err)
			}
		}
	}
}

func (h *Housekeeper) tidy(ctx context.Context, now time.Time) error {
	var limits Limits
	if h.limits != nil {
		limits = h.limits()
	}
	due, err := h.sweepIsDue(now, limits)
	if due {
		err = h.sweep(ctx, now, limits)
	}
	if ctx.Err() != nil || time.Since(h.checkpointed) <= checkpointEvery {
		return err
	}
	h.checkpointed = time.Now()
	return errors.Join(err, h.store.Checkpoint())
}

func (h *Housekeeper) sweepIsDue(now time.Time, limits Limits) (bool, error) {
	switch {
	case limits == Limits{}:
		return false, nil
	case h.grownBy.Load() > min(sweepAfterBytes, limits.MaxBytes/8):
		return true, nil
	case now.Sub(h.askedToSweep) <= sweepEvery:
		return false, nil
	}
	h.askedToSweep = now
	// Of all the processes that share the store, one sweeps each hour.
	return h.store.Claim("sweep", now, sweepEvery)
}

func (h *Housekeeper) sweep(ctx context.Context, now time.Time, limits Limits) error {
	h.grownBy.Store(0)
	if h.store.isSmall() {
		return h.store.Sweep(now, limits)
	}
	if ctx.Err() == nil {
		if err := h.store.sweep(ctx, now, limits); ctx.Err() == nil {
			return err
		}
	}
	return h.startSweeper()
}

// isSmall is false for a store with a search index, since a search may hold its lock for long.
func (s *Store) isSmall() bool {
	if s.IndexSize() > 0 || fileSize(s.Path())+fileSize(s.Path()+"-wal") > smallStoreBytes {
		return false
	}
	folder, err := os.Open(s.originalsDir())
	if err != nil {
		return true
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(smallStoreFiles + 1)
	return len(names) <= smallStoreFiles
}

// SweepCommand is the hidden command of the command line that sweeps the store.
const SweepCommand = "sweep"

// startSweeper runs SweepCommand. It shares no stream with its parent, for which an agent would wait.
// The tray starts none: it sweeps again when it next runs.
func startSweeper() error {
	program, err := os.Executable()
	if err != nil || filepath.Base(program) != paths.CLIName {
		return err
	}
	return instance.Detach(program, SweepCommand)
}
