package store

import "time"

const (
	sweepEvery = time.Hour
	// A sweep also follows this many bytes of new originals, so that the size cap holds.
	sweepAfterBytes = 32 << 20
	checkpointEvery = 2 * time.Second
)

// A Housekeeper decides, for one process, when the store is swept and flushed to the disk.
// It is not safe for concurrent use.
type Housekeeper struct {
	store  *Store
	limits Limits

	grownBy      int64
	askedToSweep time.Time
	checkpointed time.Time
}

// NewHousekeeper makes one. With zero limits it never sweeps.
func NewHousekeeper(s *Store, limits Limits) *Housekeeper {
	return &Housekeeper{store: s, limits: limits}
}

// NoteGrowth tells it of a new original.
func (h *Housekeeper) NoteGrowth(bytes int) { h.grownBy += int64(bytes) }

// Tidy does whatever is due. It may take seconds, so no request should wait for it.
func (h *Housekeeper) Tidy(now time.Time) error {
	if err := h.sweepIfDue(now); err != nil {
		return err
	}
	if time.Since(h.checkpointed) <= checkpointEvery {
		return nil
	}
	h.checkpointed = time.Now()
	return h.store.Checkpoint()
}

func (h *Housekeeper) sweepIfDue(now time.Time) error {
	if h.limits == (Limits{}) {
		return nil
	}
	if h.grownBy <= min(sweepAfterBytes, h.limits.MaxBytes/8) {
		if now.Sub(h.askedToSweep) <= sweepEvery {
			return nil
		}
		h.askedToSweep = now
		// Of all the processes that share the store, one sweeps each hour.
		if ours, err := h.store.Claim("sweep", now, sweepEvery); err != nil || !ours {
			return err
		}
	}
	h.grownBy = 0
	return h.store.Sweep(now, h.limits)
}
