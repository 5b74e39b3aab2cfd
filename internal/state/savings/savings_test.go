package savings

import (
	"errors"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

func ledger(model string, subscription bool) []store.Entry {
	return []store.Entry{
		{
			Model:        model,
			Subscription: subscription,
			Line:         store.LineUsage,
			Count:        2,
			Tokens:       tokens.Usage{Uncached: 1e6, Cached: 10e6, CacheWrite: 2e6, Output: 1e5},
		},
		{Model: model, Subscription: subscription, Line: "test", Count: 1, Tokens: tokens.Usage{Cached: 5e6, CacheWrite: 1e6}},
	}
}

func TestEachBucketHasItsOwnPrice(t *testing.T) {
	prices := NewPrices(map[string]config.Price{"gpt-5.5": {Cached: new(0.0)}, "local": {Input: new(1.0)}})
	for _, c := range []struct {
		model        string
		subscription bool
		cost, saved  float64
	}{
		{"gpt-6.1-sol", false, 2 + 1 + 5 + 1, 0.5 + 2.5},
		{"openai/gpt-6.1-sol-2026-10-01", true, 2 + 1 + 1, 0.5},
		{"gpt-5.5", false, 5 + 10 + 3, 5},
		{"local", false, 13.1, 6},
	} {
		got := Summarise(ledger(c.model, c.subscription), prices).Totals
		if math.Abs(*got.CostUSD-c.cost)+math.Abs(*got.SavedUSD-c.saved)+math.Abs(*got.BillPercent-100*c.saved/(c.cost+c.saved)) > 1e-9 {
			t.Errorf("%s: $%v, $%v, %v%%", c.model, *got.CostUSD, *got.SavedUSD, *got.BillPercent)
		}
	}
}

func TestUnknownModelShowsTokensOnly(t *testing.T) {
	report := Summarise(ledger("gpt-6.1-solar", false), NewPrices(nil))
	if got := report.Totals.Headline(); got != "saved 6,000,000 tokens (31.4%)" || report.Totals.CostUSD != nil ||
		report.UnknownModels[0] != "gpt-6.1-solar" {
		t.Fatal(got)
	}
}

func TestALossIsShownAsOne(t *testing.T) {
	entries := append(
		ledger("gpt-6.1-sol", false),
		store.Entry{Model: "gpt-6.1-sol", Line: store.LineRetrieval, Tokens: tokens.Usage{Uncached: -2e6}},
	)
	if got := Summarise(entries, NewPrices(nil)).Totals.Headline(); got != "cost $1.00 more (12.5% of the bill)" {
		t.Fatal(got)
	}
}

func TestEachFigureKeepsItsBase(t *testing.T) {
	entries := func(model string, onPlan bool, requests, used, saved int64) []store.Entry {
		return []store.Entry{
			{Model: model, Subscription: onPlan, Line: store.LineUsage, Count: requests, Tokens: tokens.Usage{Uncached: used}},
			{Model: model, Subscription: onPlan, Line: "test", Count: 1, Tokens: tokens.Usage{Uncached: saved}},
		}
	}
	report := Summarise(slices.Concat(entries("gpt-6.1-sol", true, 4, 100_000, 43_000), entries("unheard-of", false, 3, 9e9, 1e9),
		entries("gpt-6.1-sol", false, 50_000, 905e6, 95e6)), NewPrices(nil))
	want := []Figure{
		{"API keys", "$190.00", "9.5% of a $2,000.00 bill", "saved $190.00 (9.5% of the bill)", 50_000},
		{"plans", "+43%", "work from your limit", "gave about 43% more work from your limit", 4},
		{"models with no price", "1,000,000,000", "tokens, or 10.0%", "saved 1,000,000,000 tokens (10.0%)", 3},
	}
	if got := report.Totals.Figures(); !slices.Equal(got, want) || report.Totals.Headline() != want[0].Claim+" on API keys" {
		t.Errorf("%q, from %+v", report.Totals.Headline(), got)
	}
	if notes := strings.Join(report.Notes(), "\n"); !strings.Contains(notes, "unheard-of, so the dollars leave out 3 requests") {
		t.Error(notes)
	}
}

func TestASubscriberIsToldOfWorkAndNeverOfABill(t *testing.T) {
	for _, model := range []string{"gpt-6.1-sol", "no-price"} {
		totals := Summarise([]store.Entry{
			{Model: model, Subscription: true, Line: store.LineUsage, Count: 1, Tokens: tokens.Usage{Uncached: 8_400_000}},
			{Model: model, Subscription: true, Line: "test", Count: 1, Tokens: tokens.Usage{Uncached: 1_600_000}},
		}, NewPrices(nil)).Totals
		if got := totals.Headline(); !strings.HasPrefix(got, "gave about 19% more work from your limit") || totals.OnKeys != (Base{}) {
			t.Errorf("%s: %s", model, got)
		}
	}
}

func TestAnExportHoldsNoFormula(t *testing.T) {
	s, now := store.New(t.TempDir(), slog.New(slog.DiscardHandler)), time.Date(2026, 12, 1, 12, 0, 0, 0, time.Local)
	defer s.Close()
	batch := store.Batch{Runs: []store.Run{{ID: "r", Agent: "codex", Project: `/a, "b"`}}}
	for _, model := range []string{"gpt-6.1-sol", "=cmd()"} {
		for line, count := range map[string]int64{store.LineUsage: 3e6, "test": 1e6} {
			entry := store.Entry{Run: "r", At: now, Model: model, Line: line, Count: 2, Tokens: tokens.Usage{Uncached: count}}
			batch.Entries = append(batch.Entries, entry)
		}
	}
	var table strings.Builder
	if err := errors.Join(s.Write(batch, now), Export(&table, s, NewPrices(nil), time.Time{}, store.Filter{})); err != nil {
		t.Fatal(err)
	}
	const want = `2026-12-01,codex,"/a, ""b""",'=cmd(),key,2,2,0,3000000,1000000,,
2026-12-01,codex,"/a, ""b""",gpt-6.1-sol,key,2,2,0,3000000,1000000,6.000000,2.000000
`
	if _, rows, _ := strings.Cut(table.String(), "\n"); rows != want {
		t.Error(rows)
	}
}

func TestHooksCountAsResultsButInNoShare(t *testing.T) {
	hook := store.Entry{Agent: "claude", Line: store.LineHook, Count: 2, Bytes: 40_000}
	report := Summarise([]store.Entry{hook}, NewPrices(nil))
	if got := report.Totals.Headline(); got != "saved about 10,000 tokens through hooks" || len(report.UnknownModels) > 0 {
		t.Errorf("%s; unknown models %q", got, report.UnknownModels)
	}
	used := store.Entry{Model: "gpt-6.1-sol", Line: store.LineUsage, Count: 1, Tokens: tokens.Usage{Uncached: 1000}}
	if totals := Summarise([]store.Entry{hook, used}, NewPrices(nil)).Totals; totals.Shortened != 2 || *totals.BillPercent != 0 {
		t.Errorf("%+v", totals)
	}
}

func TestDollarsAreWrittenAsPeopleWriteThem(t *testing.T) {
	for amount, want := range map[float64]string{
		0: "$0.00", 0.0042: "0.4¢", -0.0003: "-0.03¢", 0.0099: "$0.01", 0.047: "$0.05", 999.999: "$1,000.00", -1234567.5: "-$1,234,567.50",
	} {
		if got := Dollars(amount); got != want {
			t.Errorf("%v is written %s, not %s", amount, got, want)
		}
	}
}
