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

// Habit is how far back a person's history counts, since habits change.
const Habit = 30 * 24 * time.Hour

// Fewer responses than this show no habit.
const habitResponses = 20

// CacheChoices are entries of store.LineCacheChoice.
type CacheChoices []store.Entry

// RecentCacheChoices reads the ledger's.
func RecentCacheChoices(s *store.Store) (CacheChoices, error) {
	if !s.Exists() {
		return nil, nil
	}
	return s.SumsByModel(store.LineCacheChoice, time.Now().Add(-Habit))
}

// Pays reports whether Claude's one-hour cache would have cost less than the five-minute one, whichever there was. It makes
// every write dearer, and spares writing a history again after a pause of up to an hour. With too little history the answer is no.
func (choices CacheChoices) Pays(prices Prices) bool {
	var responses int64
	var gain float64
	for _, choice := range choices {
		short, priced := prices.OfEntry(store.Entry{Model: choice.Model})
		long, _ := prices.OfEntry(store.Entry{Model: choice.Model, LongCache: true})
		if priced {
			responses += choice.Count
			gain += short.Cost(tokens.Usage{CacheWrite: choice.Tokens.Input()}, false) - long.Cost(choice.Tokens, false)
		}
	}
	return responses >= habitResponses && gain > 0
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
