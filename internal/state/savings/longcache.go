package savings

import (
	"time"

	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

// The lifetimes of Claude's two prompt caches.
const (
	ShortCacheLife = 5 * time.Minute
	LongCacheLife  = time.Hour
)

const (
	// Habits change, so only this many days count.
	habitDays = 30
	// Fewer responses than this show no habit.
	habitResponses = 20
)

// LongCachePays reports whether Claude's one-hour cache would have cost this person less than the five-minute one,
// whichever they had. It makes every write dearer, and spares writing a history again after a pause of up to an hour.
// With too little history the answer is no.
func LongCachePays(s *store.Store, prices Prices) (bool, error) {
	if !s.Exists() {
		return false, nil
	}
	sums, err := s.SumsByModel(store.LineCacheChoice, time.Now().AddDate(0, 0, -habitDays))
	if err != nil {
		return false, err
	}
	var responses int64
	var gain float64
	for _, sum := range sums {
		if dollars, priced := prices.LongCacheGain(sum.Model, sum.Tokens); priced {
			responses += sum.Count
			gain += dollars
		}
	}
	return responses >= habitResponses && gain > 0, nil
}

// CacheChoice gives a response's tokens for store.LineCacheChoice. Its request asked for a cache with some life,
// came after a pause, and held about newTokens that the one before it lacked.
func CacheChoice(usage tokens.Usage, life, pause time.Duration, newTokens int64) tokens.Usage {
	if pause <= ShortCacheLife || pause > LongCacheLife {
		return tokens.Usage{CacheWrite: usage.CacheWrite}
	}
	if life >= LongCacheLife {
		return tokens.Usage{CacheWrite: usage.CacheWrite, Cached: usage.Cached}
	}
	fresh := min(usage.CacheWrite, newTokens)
	return tokens.Usage{CacheWrite: fresh, Cached: usage.CacheWrite - fresh}
}

// LongCacheGain gives how many dollars less such tokens cost with the one-hour cache. It may be negative.
func (p Prices) LongCacheGain(model string, choice tokens.Usage) (dollars float64, priced bool) {
	short, priced := p.OfEntry(store.Entry{Model: model})
	long, _ := p.OfEntry(store.Entry{Model: model, LongCache: true})
	return short.Cost(tokens.Usage{CacheWrite: choice.Input()}, false) - long.Cost(choice, false), priced
}
