package savings

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

func storeWith(t testing.TB, entries ...store.Entry) *store.Store {
	s := store.New(t.TempDir(), slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = s.Close() })
	if err := s.Write(store.Batch{Entries: entries}, time.Now()); err != nil {
		t.Fatal(err)
	}
	return s
}

func longCachePays(s *store.Store) (bool, error) {
	choices, err := RecentCacheChoices(s)
	return choices.Pays(NewPrices(nil)), err
}

// On this model a long write costs 3 more than a short one, and a read 4.80 less: it pays from 625 tokens spared for 1,000 written.
func TestLongCachePaysForSomeoneWhoPauses(t *testing.T) {
	for name, c := range map[string]struct {
		model             string
		responses, spared int64
		daysAgo           int
		want              bool
	}{
		"pauses enough":     {"claude-opus-5-5", 100, 630_000, 1, true},
		"pauses too little": {"claude-opus-5-5", 100, 620_000, 1, false},
		"has just begun":    {"claude-opus-5-5", 5, 900_000, 1, false},
		"used to pause":     {"claude-opus-5-5", 100, 900_000, 40, false},
		"has no price":      {"claude-unheard-of", 100, 900_000, 1, false},
	} {
		s := storeWith(t, store.Entry{
			At: time.Now().AddDate(0, 0, -c.daysAgo), Model: c.model, Line: store.LineCacheChoice, Count: c.responses,
			Tokens: tokens.Usage{CacheWrite: 1e6, Cached: c.spared},
		})
		if got, err := longCachePays(s); got != c.want || err != nil {
			t.Errorf("%s: %v, %v", name, got, err)
		}
		if report, _ := Since(s, NewPrices(nil), time.Time{}); report.Totals.TokensSaved() != 0 {
			t.Errorf("%s: it counts as a saving: %+v", name, report.Totals)
		}
	}
}

func TestLongCachePaysCreatesNoStore(t *testing.T) {
	s := store.New(t.TempDir(), slog.New(slog.DiscardHandler))
	if got, err := longCachePays(s); got || err != nil || s.Exists() {
		t.Errorf("%v, %v", got, err)
	}
}

// The launcher waits for it. The ledger is that of eight hours' work a day, with six lines in each quarter hour.
func BenchmarkLongCachePaysOverAYear(b *testing.B) {
	var entries []store.Entry
	for day := range 365 {
		for quarter := range 32 {
			at := time.Now().AddDate(0, 0, -day).Add(-time.Duration(quarter) * 15 * time.Minute)
			for _, line := range []string{store.LineUsage, store.LineCacheChoice, "test", "log", "read", "search"} {
				entries = append(entries, store.Entry{Run: fmt.Sprint(day), At: at, Model: "claude-opus-5-5", Line: line, Count: 9})
			}
		}
	}
	s := storeWith(b, entries...)
	for b.Loop() {
		if _, err := longCachePays(s); err != nil {
			b.Fatal(err)
		}
	}
}
