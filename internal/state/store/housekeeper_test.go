package store

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// A hook used to sweep before it answered, and took 21 seconds on a large store.
func TestAProcessThatEndsHandsALargeSweepOn(t *testing.T) {
	for originals, wantHandedOn := range map[int]bool{3: false, smallStoreFiles + 1: true} {
		s, handedOn := open(t, t.TempDir()), false
		for n := range originals {
			must(t, s.SaveOriginal(fmt.Sprintf("%012x", n), "text"))
		}
		// The lock keeps the housekeeper from starting until it has been told to stop.
		s.mu.Lock()
		h := startHousekeeper(s, func() Limits { return Limits{Retention: time.Hour, MaxBytes: 1 << 30} }, func() error {
			handedOn = true
			return nil
		})
		h.Wake(time.Now().Add(2 * time.Hour))
		h.stop()
		s.mu.Unlock()
		h.Stop()
		if left, _ := s.OriginalsSize(); handedOn != wantHandedOn || (left == originals) != wantHandedOn {
			t.Errorf("of %d originals %d are left; handed on: %v", originals, left, handedOn)
		}
	}
}

func TestTheSearchIndexCountsTowardsTheCap(t *testing.T) {
	s, now := newArchive(t), time.Now()
	for n := range 40 {
		var text strings.Builder
		for line := range 400 {
			fmt.Fprintf(&text, "word%x common\n", (n*400+line)*2654435761)
		}
		s.saveText(text.String(), "/p", now.Add(-time.Hour))
	}
	s.find("common", "/p")
	_, originals := s.OriginalsSize()
	for _, limit := range []int64{originals + s.IndexSize() - 1, originals, originals / 4} {
		s.check(s.Sweep(now, Limits{Retention: 24 * time.Hour, MaxBytes: limit}))
		if count, bytes := s.OriginalsSize(); count == 0 || bytes+s.IndexSize() > limit {
			t.Errorf("under a cap of %d: %d originals of %d bytes, and an index of %d", limit, count, bytes, s.IndexSize())
		}
	}
}
