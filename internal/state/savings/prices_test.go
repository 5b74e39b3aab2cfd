package savings

import (
	"testing"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/text/tokens"
)

func TestWhatAMillionCacheWritesCost(t *testing.T) {
	for _, c := range []struct {
		model        string
		subscription bool
		want         float64
	}{
		{"claude-opus-5-5", false, 5}, {"claude-opus-5-5" + wire.LongCache, true, 8}, {"claude-haiku-4-5-20251001" + wire.LongCache, false, 2},
		{"anthropic/claude-sonnet-4.6", false, 3.75}, {"gpt-6.1-sol", true, 0},
	} {
		if rates, ok := NewPrices(nil).Of(c.model); !ok || rates.Cost(tokens.Usage{CacheWrite: 1e6}, c.subscription) != c.want {
			t.Errorf("%+v: %+v, %v", c, rates, ok)
		}
	}
	if _, ok := NewPrices(nil).Of("claude-unheard-of" + wire.LongCache); ok {
		t.Error("an unknown model has a price")
	}
}
