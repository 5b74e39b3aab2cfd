package ledger

import (
	"slices"
	"time"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

// A Bill is one response's usage, and what its request carried of Everest's making.
type Bill struct {
	Run          string
	Conversation string
	At           time.Time
	// RecordTime stores At, so that another process can tell how long the conversation was idle.
	RecordTime bool

	Model                 string
	LongCache             bool // its cache writes last an hour, and have a price of their own
	Subscription          bool
	AskedTier, ServedTier string
	Usage                 *tokens.Usage // nil when the server reported none
	SideUsage             []wire.SideUsage
	Cache                 Cache

	// Carried and MessageTokens say what the whole input was made of.
	Carried       []Carried
	MessageTokens int

	Items []Item
	Stubs []*StubSaving
	// Pruned says whether this very request was the first to carry some of the stubs.
	Pruned Pruned
}

// A Cache is what was known of the prompt cache as a request went.
type Cache struct {
	// Life is how long the request asks for its prompt to be kept; 0 if it does not say.
	Life time.Duration
	// Pause is the time since the conversation's last response; 0 if none is known.
	Pause time.Duration
	// TakenForCold is set if pruning took the pause to have emptied the cache.
	TakenForCold bool
	// OpeningTokens are those that other conversations may have kept in the cache: the instructions and the tools.
	OpeningTokens int64
	// NewTokens are roughly those that the last request lacked.
	NewTokens int64
}

// An Item is a result that was shortened, or that brought an original back.
type Item struct {
	Decision      *store.Decision
	IsNew         bool
	CallArguments string
}

// Pruned is the state of the prompt cache when a request was pruned.
type Pruned uint8

// The states.
const (
	NotPruned  Pruned = iota
	PrunedWarm        // the cache was alive, and had to be written again
	PrunedCold        // the cache had expired anyway
)

// A StubSaving is what one stub saves on each request. It is counted once, in the background.
type StubSaving struct {
	Replaced, Stub []string

	counted bool
	tokens  int64
}

func (s *StubSaving) count() int64 {
	if !s.counted {
		s.tokens = int64(tokens.CountAll(s.Replaced) - tokens.CountAll(s.Stub))
		s.counted = true
	}
	return s.tokens
}

// entries turns a bill into ledger entries: its usage first, then the side usage, then the rest.
// Every decision has been counted.
func (b Bill) entries(overhead int) []store.Entry {
	if b.Usage == nil {
		return []store.Entry{b.entry(store.LineUnmetered, 1, tokens.Usage{})}
	}
	const otherLines = 4
	entries := append(make([]store.Entry, 0, len(b.Items)+otherLines), b.entry(store.LineUsage, 1, *b.Usage))
	for _, side := range b.SideUsage {
		entry := b.entry(store.LineUsage, 0, side.Usage)
		entry.Model = side.Model
		entry.LongPrompt = savings.IsLongPrompt(side.Model, side.Usage)
		entries = append(entries, entry)
	}
	if b.Cache.Life > 0 {
		choice := savings.CacheChoice(*b.Usage, b.Cache.Life, b.Cache.Pause, b.Cache.NewTokens)
		entries = append(entries, b.entry(store.LineCacheChoice, 1, choice))
	}
	if b.retrieves() {
		return append(entries, b.retrievalEntries()...)
	}
	for _, item := range b.Items {
		entries = append(entries, b.itemEntry(item))
	}
	if len(b.Stubs) > 0 {
		entries = append(entries, b.entry(store.LinePruning, 0, b.savedByPruning()))
	}
	if overhead > 0 {
		entries = append(entries, b.entry(store.LineOverhead, 0, b.inBuckets(-int64(overhead), false)))
	}
	return entries
}

func (b Bill) entry(line string, count int64, usage tokens.Usage) store.Entry {
	return store.Entry{
		Run: b.Run, Conversation: b.Conversation, At: b.At, Model: b.Model, LongCache: b.LongCache, Subscription: b.Subscription,
		LongPrompt: b.Usage != nil && savings.IsLongPrompt(b.Model, *b.Usage), Priority: wire.IsPriority(b.AskedTier, b.ServedTier),
		Line: line, Count: count, Tokens: usage,
	}
}

// itemEntry counts a result once, when it is new, and its tokens on every request that carries it.
func (b Bill) itemEntry(item Item) store.Entry {
	var count int64
	if item.IsNew {
		count = 1
	}
	decision := item.Decision
	if decision.Retrieves != "" {
		return b.entry(store.LineRetrieval, count, b.inBuckets(-int64(decision.TokensAfter), item.IsNew))
	}
	return b.entry(decision.Kind, count, b.inBuckets(int64(decision.TokensBefore-decision.TokensAfter), item.IsNew))
}

func (item Item) isNewRetrieval() bool {
	return item.IsNew && item.Decision.Retrieves != "" && item.Decision.TokensBefore > 0
}

func (b Bill) retrieves() bool { return slices.ContainsFunc(b.Items, Item.isNewRetrieval) }

// retrievalEntries are for a request that brings an original back. Without Everest it would not have been
// made. So the older results save nothing on it, and all its input is a cost, as is the call that asked.
func (b Bill) retrievalEntries() (entries []store.Entry) {
	cost := tokens.Usage{Uncached: -b.Usage.Uncached, Cached: -b.Usage.Cached, CacheWrite: -b.Usage.CacheWrite}
	for _, item := range b.Items {
		entry := b.itemEntry(item)
		if entry.Line == store.LineRetrieval || !item.IsNew {
			entry.Tokens = tokens.Usage{}
		}
		entries = append(entries, entry)
		if item.isNewRetrieval() {
			cost.Output -= int64(tokens.Count(item.CallArguments))
		}
	}
	return append(entries, b.entry(store.LineRetrieval, 0, cost))
}

// savedByPruning is net of the tokens that were written again, and would have been read from the cache.
func (b Bill) savedByPruning() tokens.Usage {
	var removed int64
	for _, stub := range b.Stubs {
		removed += stub.count()
	}
	if b.Pruned != PrunedWarm {
		return b.inBuckets(removed, b.Pruned == PrunedCold)
	}
	return tokens.Usage{
		Cached:     removed + b.Usage.Uncached + b.Usage.CacheWrite,
		Uncached:   -b.Usage.Uncached,
		CacheWrite: -b.Usage.CacheWrite,
	}
}

// inBuckets says at which prices a number of tokens would have been billed. An older result
// counts as cached whenever the response had any cached tokens, which errs on the low side.
func (b Bill) inBuckets(count int64, isNew bool) tokens.Usage {
	if !isNew && b.Usage.Cached > 0 {
		return tokens.Usage{Cached: count}
	}
	var written int64
	if fresh := b.Usage.Uncached + b.Usage.CacheWrite; fresh > 0 {
		written = count * b.Usage.CacheWrite / fresh
	}
	return tokens.Usage{Uncached: count - written, CacheWrite: written}
}
