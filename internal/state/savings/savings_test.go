package savings

import (
	"math"
	"slices"
	"strings"
	"testing"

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

// The total once gave the known model's dollars and share beside both models' tokens.
func TestAnUnknownModelTakesTheDollarsOutOfATotal(t *testing.T) {
	known, unknown := ledger("gpt-6.1-sol", false), ledger("claude-unheard-of", false)
	for _, entries := range [][]store.Entry{slices.Concat(known, unknown), slices.Concat(unknown, known)} {
		report := Summarise(entries, NewPrices(nil))
		if got := report.Totals.Headline(); got != "saved 12,000,000 tokens (31.4%)" || report.Days[0].CostUSD != nil {
			t.Errorf("%s, %+v", got, report.Days)
		}
		if got := report.Models[1].Headline(); got != "saved $3.00 (25.0% of the bill)" {
			t.Errorf("the known model alone %s", got)
		}
	}
	withNoTokens := append(slices.Clone(known), store.Entry{Model: "claude-unheard-of", Line: store.LineUnmetered, Count: 1})
	if Summarise(withNoTokens, NewPrices(nil)).Totals.CostUSD == nil {
		t.Error("a response with no tokens took the dollars out")
	}
}

func TestASubscriberIsToldOfWorkAndNeverOfABill(t *testing.T) {
	for _, model := range []string{"gpt-6.1-sol", "no-price"} {
		report := Summarise([]store.Entry{
			{Agent: "codex", Model: model, Subscription: true, Line: store.LineUsage, Count: 1, Tokens: tokens.Usage{Uncached: 8_400_000}},
			{Agent: "codex", Model: model, Subscription: true, Line: "test", Count: 1, Tokens: tokens.Usage{Uncached: 1_600_000}},
			// What an API key pays for draws on no limit.
			{Agent: "other", Model: model, Line: store.LineUsage, Count: 1, Tokens: tokens.Usage{Uncached: 10_000_000}},
		}, NewPrices(nil))
		if got := report.Totals.Headline(); got != "gave about 19% more work from your limit" {
			t.Errorf("%s: %s", model, got)
		}
		if got := report.Sentence(); strings.Contains(got, "bill") || !strings.Contains(got, "estimate") || !strings.Contains(got, "(8.0%") {
			t.Errorf("%s: %s", model, got)
		}
		if report.Agents[0].Name != "codex" || report.Agents[1].MoreWorkPercent != nil {
			t.Errorf("%s: by agent: %+v", model, report.Agents)
		}
	}
}

func TestHooksCountAsResultsButInNoShare(t *testing.T) {
	hook := store.Entry{Agent: "claude", Line: store.LineHook, Count: 2, Bytes: 40_000}
	report := Summarise([]store.Entry{hook}, NewPrices(nil))
	if got := report.Sentence(); got != "saved about 10,000 tokens through hooks on 2 new results, an estimate" || len(report.UnknownModels) > 0 {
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
