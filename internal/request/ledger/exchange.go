package ledger

import (
	"time"

	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

// This file prices a request that was never made, from the usage of one that was.

// A request is what its price depends on.
type request struct {
	// input is its size if the agent never compacted, and added the part that the request before it lacked.
	input, added int64
	cacheLife    time.Duration
	// isRewritten is set if its history is not the one in the cache.
	isRewritten bool
	// isUnmade is set if there would be no such request. What is new in it would go with the next.
	isUnmade bool
}

// An exchange is a request that was really made, and its response.
type exchange struct {
	Bill
	real request
	// isImagined is set for a request for an original that a replay has made up.
	isImagined   bool
	isOtherModel bool // than the last request's
	compactsAt   int64
	// opening is the start of the input, which no pruning or compaction changes. Of that, shared outlasts any pause.
	opening, shared int64
}

// entryOf gives the usage that the server would have reported for a request in the real one's place.
func (e exchange) entryOf(r request) store.Entry {
	input, compactsNow := e.afterCompactions(r)
	if r == e.real && input == r.input {
		return e.entry(store.LineUsage, 1, *e.Usage)
	}
	if r.cacheLife != e.real.cacheLife {
		e.LongCache = r.cacheLife >= savings.LongCacheLife
	}
	// No lever takes anything from the opening but what Everest has added to it.
	input = max(input, min(e.opening, e.real.input)-e.scaled(e.Overhead))
	cached := max(0, min(input, e.stillCached(input-r.added, r.cacheLife)))
	if r.isRewritten || compactsNow {
		cached = min(cached, e.opening, e.Usage.Cached)
	}
	usage := e.withInput(cached, input-cached)
	entry := e.entry(store.LineUsage, 1, usage)
	if r.isUnmade {
		entry.Count = 0
		entry.Tokens.Cached = 0
		entry.Tokens.Output -= e.outputForRequest()
	}
	return entry
}

// A summary, with what the agent adds to it, is a little smaller than this.
const summaryTokens = 20_000

// afterCompactions gives a request's size if the agent compacts whenever it is due to, and whether it has just done so.
// The price of those summaries is left out, which errs against Everest.
func (e exchange) afterCompactions(r request) (input int64, compactsNow bool) {
	smallest := e.opening + summaryTokens
	room := e.compactsAt - smallest
	if room <= 0 {
		return r.input, false
	}
	compactions := func(size int64) int64 { return max(0, size-smallest-1) / room }
	return r.input - compactions(r.input)*room, compactions(r.input) > compactions(r.input-r.added)
}

// stillCached gives how much of a history, which the last request held, a cache with some life would have served.
func (e exchange) stillCached(history int64, life time.Duration) int64 {
	realHistory, pause := e.real.input-e.real.added, e.Cache.Pause
	lost := realHistory - e.Usage.Cached
	isExpired := pause > e.real.cacheLife && lost > realHistory/5
	switch {
	case life < e.real.cacheLife && pause > life:
		return min(e.shared, e.Usage.Cached)
	case life > e.real.cacheLife && pause <= life && isExpired && !e.isOtherModel:
		return history
	case e.real.isRewritten && e.Pruned == PrunedWarm:
		return history
	case e.real.isRewritten, lost > e.Usage.Cached: // only the start was found
		return min(history, e.Usage.Cached)
	}
	// A cache holds the start of a prompt, so what it has lost is the end.
	return max(history-lost, min(history, e.shared, e.Usage.Cached))
}

// withInput shares fresh tokens between their two prices as the real response did.
func (e exchange) withInput(cached, fresh int64) tokens.Usage {
	usage := tokens.Usage{Cached: cached, Output: e.Usage.Output}
	switch {
	case savings.IsClaude(e.Model) && e.Usage.Cached+e.Usage.CacheWrite > 0, e.Model == "":
		usage.Uncached = min(fresh, e.Usage.Uncached) // the few tokens after the last cache marker
	case e.Usage.CacheWrite > 0:
		usage.Uncached = fresh * e.Usage.Uncached / (e.Usage.Uncached + e.Usage.CacheWrite)
	default:
		usage.Uncached = fresh
	}
	usage.CacheWrite = fresh - usage.Uncached
	return usage
}

// outputForRequest is what the model would not have written without this request: the call for an original, or else the poll.
func (e exchange) outputForRequest() (count int64) {
	for _, item := range e.Items {
		if item.isNewRetrieval() {
			count += int64(tokens.Count(item.CallArguments))
		}
	}
	if count == 0 || e.isImagined {
		return e.Usage.Output
	}
	return min(count, e.Usage.Output)
}

// scaled turns a count by our tokenizer into one by the model's.
func (e exchange) scaled(count int) int64 { return int64(float64(count) * savings.TokenScale(e.Model)) }
