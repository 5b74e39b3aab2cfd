package windows

import (
	"testing"
	"time"

	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/text/tokens"
)

func TestLongSpansAreDrawnByWeekOrMonth(t *testing.T) {
	now := time.Date(2026, 3, 4, 12, 0, 0, 0, time.Local) // a Wednesday
	day := func(name string, saved int64) savings.Summary {
		return savings.Summary{Name: name, Saved: tokens.Usage{Cached: saved}, SavedUSD: new(float64(saved))}
	}
	used := []savings.Summary{day("2023-01-31", 1), day("2026-03-01", 2), day("2026-03-02", 4), day("2026-03-04", 8)}
	for _, c := range []struct {
		since       time.Time
		title, last string
		bars        int
	}{
		{now.AddDate(0, 0, -6), "Tokens saved by day", "Wed Mar 4: 8 tokens, $8.00", 7},
		{now.AddDate(0, 0, -364), "Tokens saved by week", "the week of Mar 2, 2026: 12 tokens, $12.00", 53},
		{time.Time{}, "Tokens saved by month", "March 2026: 14 tokens, $14.00", 39},
	} {
		if title, _, bars := plotOf(used, c.since, now); title != c.title || len(bars) != c.bars || bars[len(bars)-1].Description != c.last {
			t.Errorf("got %s, with %d bars up to %+v", title, len(bars), bars[len(bars)-1])
		}
	}
}
