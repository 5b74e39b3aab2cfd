package rewrite

import (
	"time"

	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

// A bill is one response's usage, and the decisions that its request carried.
type bill struct {
	run          string
	at           time.Time
	model        string
	subscription bool
	usage        *tokens.Usage
	items        []billItem

	conversation string // set if its time is to be recorded, for pruning
	cuts         []*cut
	// For the request that pruned: whether the cache was alive, or had expired.
	rewroteCache, startsCold bool
}

type billItem struct {
	verdict *verdict
	isNew   bool
	call    string
}

// entries turns a bill into ledger lines. Every verdict has been counted.
func (b bill) entries(overhead int) []store.Entry {
	line := func(name string, count int64, tokens tokens.Usage) store.Entry {
		return store.Entry{Run: b.run, At: b.at, Model: b.model, Subscription: b.subscription, Line: name, Count: count, Tokens: tokens}
	}
	if b.usage == nil {
		return []store.Entry{line(store.LineUnmetered, 1, tokens.Usage{})}
	}
	entries := []store.Entry{line(store.LineUsage, 1, *b.usage)}
	var fetched, asked int64
	for _, item := range b.items {
		name, saved, count := item.verdict.Kind, int64(item.verdict.TokensBefore-item.verdict.TokensAfter), int64(0)
		if item.verdict.Retrieves != "" {
			name, saved = store.LineRetrieval, -int64(item.verdict.TokensBefore)
		}
		if item.isNew {
			count = 1
		}
		if item.isNew && name == store.LineRetrieval {
			fetched, asked = fetched-saved, asked+int64(tokens.Count(item.call))
		}
		entries = append(entries, line(name, count, b.bucket(saved, item.isNew)))
	}
	if fetched == 0 && len(b.cuts) > 0 {
		entries = append(entries, line(store.LinePruning, 0, b.savedByPruning()))
	}
	if fetched == 0 && overhead > 0 {
		return append(entries, line(store.LineOverhead, 0, b.bucket(-int64(overhead), false)))
	} else if fetched == 0 {
		return entries
	}
	// Without Everest this request would not have been made. So it saves nothing,
	// and all its input is a cost, as is the call that asked for the original.
	cost := tokens.Usage{Uncached: -b.usage.Uncached, Cached: -b.usage.Cached, CacheWrite: -b.usage.CacheWrite, Output: -asked}
	for i := range entries[1:] {
		if entry := &entries[i+1]; entry.Line == store.LineRetrieval || entry.Count == 0 {
			entry.Tokens = tokens.Usage{}
		}
	}
	return append(entries, line(store.LineRetrieval, 0, cost))
}

// savedByPruning is net of the tokens that were written again, and would have been read from the cache.
func (b bill) savedByPruning() tokens.Usage {
	var removed int64
	for _, c := range b.cuts {
		if c.saved == nil {
			c.saved = new(countParts(c.replaced) - countParts(c.sent))
		}
		removed += int64(*c.saved)
	}
	if !b.rewroteCache {
		return b.bucket(removed, b.startsCold)
	}
	return tokens.Usage{Cached: removed + b.usage.Uncached + b.usage.CacheWrite, Uncached: -b.usage.Uncached, CacheWrite: -b.usage.CacheWrite}
}

// bucket says at which price tokens would have been billed. An older result counts
// as cached whenever the response had any cached tokens, which errs on the low side.
func (b bill) bucket(count int64, isNew bool) tokens.Usage {
	if !isNew && b.usage.Cached > 0 {
		return tokens.Usage{Cached: count}
	}
	written := int64(0)
	if fresh := b.usage.Uncached + b.usage.CacheWrite; fresh > 0 {
		written = count * b.usage.CacheWrite / fresh
	}
	return tokens.Usage{Uncached: count - written, CacheWrite: written}
}
