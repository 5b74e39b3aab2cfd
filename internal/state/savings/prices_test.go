package savings

import (
	"testing"
	"time"

	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

func TestWhatAMillionCacheWritesCost(t *testing.T) {
	for _, c := range []struct {
		entry store.Entry
		want  float64
	}{
		{store.Entry{Model: "claude-opus-5-5"}, 5},
		{store.Entry{Model: "claude-opus-5-5", LongCache: true, Subscription: true}, 8},
		{store.Entry{Model: "claude-haiku-4-5-20251001", LongCache: true}, 2},
		{store.Entry{Model: "anthropic/claude-sonnet-4.6"}, 3.75},
		{store.Entry{Model: "gpt-6.1-sol", Subscription: true}, 0},
	} {
		rates, ok := NewPrices(nil).OfEntry(c.entry)
		if !ok || rates.Cost(tokens.Usage{CacheWrite: 1e6}, c.entry.Subscription) != c.want {
			t.Errorf("%+v: %+v, %v", c, rates, ok)
		}
	}
	if _, ok := NewPrices(nil).OfEntry(store.Entry{Model: "claude-unheard-of", LongCache: true}); ok {
		t.Error("an unknown model has a price")
	}
}

func TestSurchargesSurviveTheLedger(t *testing.T) {
	for _, c := range []struct {
		entry store.Entry
		want  float64
	}{
		{store.Entry{Model: "gpt-6.2-sol"}, 2 + 10},
		{store.Entry{Model: "gpt-6.2-sol", Priority: true}, 4 + 20},
		{store.Entry{Model: "gpt-5.5", Priority: true}, 12.5 + 75},
		{store.Entry{Model: "claude-mythos-5-2"}, 8 + 40},
		{store.Entry{Model: "gpt-6.2-sol", LongPrompt: true}, 4 + 15},
		{store.Entry{Model: "gpt-6.2-sol", LongPrompt: true, Priority: true}, 8 + 30},
		{store.Entry{Model: "claude-haiku-5-5", LongPrompt: true, LongCache: true}, 0.5 + 2.5},
	} {
		c.entry.At = time.Now()
		c.entry.Line = store.LineUsage
		c.entry.Tokens = tokens.Usage{Uncached: 1e6, Output: 1e6}
		report, err := Since(storeWith(t, c.entry), NewPrices(nil), time.Time{})
		if err != nil || report.Totals.CostUSD == nil || *report.Totals.CostUSD != c.want {
			t.Errorf("%s: %+v, %v", c.entry.PriceLabel(), report.Rates, err)
		}
	}
}

func TestModelsAreFoundUnderAGatewaysName(t *testing.T) {
	long := tokens.Usage{Uncached: 1, Cached: 272_000}
	if !IsLongPrompt("openai/gpt-6.2-sol", long) || IsLongPrompt("gpt-6.2-sol", tokens.Usage{Cached: 272_000}) || IsLongPrompt("gpt-5", long) {
		t.Error("the surcharge starts in the wrong place")
	}
	for model, want := range map[string]int{"gpt-6.2-sol": 500_000, "anthropic/claude-opus-5.6": 1e6, "claude-opus-4-5": 200_000, "other": 272_000} {
		if got := NewPrices(nil).ContextTokens(model); got != want {
			t.Errorf("%s has %d tokens of context", model, got)
		}
	}
}

func TestEachModelHasItsTokenizerAndItsPointOfCompaction(t *testing.T) {
	for _, c := range []struct {
		model      string
		scale      float64
		compactsAt int64
	}{
		{"gpt-6.3-astra", 1, 244_800}, {"gpt-6.1-sol", 1, 450_000}, {"claude-opus-4-8", 1.6, 367_000}, {"claude-fable-5-1", 1.6, 367_000},
		{"claude-opus-4-7", 1.6, 167_000}, {"anthropic/claude-sonnet-4.6", 1.2, 167_000}, {"claude-haiku-4-5-20251001", 1.2, 167_000},
		{"claude-sonnet-4-20250514", 1.2, 167_000}, {"claude-3-7-sonnet", 1.2, 167_000},
	} {
		if scale, compactsAt := TokenScale(c.model), CompactsAt(c.model); scale != c.scale || compactsAt != c.compactsAt {
			t.Errorf("%+v: %v, %d", c, scale, compactsAt)
		}
	}
}
