package savings

import (
	"testing"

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
