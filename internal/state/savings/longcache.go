package savings

import (
	"time"

	"everestagi.com/everest/internal/state/store"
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
	var withShort, withLong float64
	for _, sum := range sums {
		short, known := prices.OfEntry(store.Entry{Model: sum.Model})
		if !known {
			continue
		}
		long, _ := prices.OfEntry(store.Entry{Model: sum.Model, LongCache: true})
		responses += sum.Count
		withShort += float64(sum.Tokens.CacheWrite+sum.Tokens.Cached) * short.CacheWrite
		withLong += float64(sum.Tokens.CacheWrite)*long.CacheWrite + float64(sum.Tokens.Cached)*long.Cached
	}
	return responses >= habitResponses && withLong < withShort, nil
}
