package ledger

import (
	"time"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

// A Bill is one response's usage, and what Everest did to its request.
type Bill struct {
	Run          string
	Conversation string
	// Lot is the id of the conversation's, in a trial.
	Lot string
	// Deeds are those that the request is the first to tell of.
	Deeds store.Deeds
	// Account is the conversation's. Only the ledger uses it.
	Account *Account
	At      time.Time
	// HoldsHistory is false for a request that may be a warm-up, or an errand such as finding a title.
	HoldsHistory bool

	Model                 string
	LongCache             bool // its cache writes last an hour, and have a price of their own
	Subscription          bool
	AskedTier, ServedTier string
	Usage                 *tokens.Usage // nil when the server reported none
	SideUsage             []wire.SideUsage
	Cache                 Cache
	// CompactsAt is the size at which the agent would compact by itself; 0 if that is not to be reckoned with.
	CompactsAt int64

	// Carried and MessageTokens say what the whole input was made of.
	Carried       []Carried
	MessageTokens int
	// These two are as in a usage.Response.
	Effort            string
	PromptsSuggestion bool

	Levers
}

// Levers say what Everest did to one request.
type Levers struct {
	// FollowsLongScript is set if, but for a setting of ours, the model would have had to poll before this request.
	FollowsLongScript bool
	// HasOurLongCache is set if the agent asks for the one-hour cache because Everest told it to.
	HasOurLongCache bool
	// Overhead is what Everest's own tools add, in tokens.
	Overhead int
	Items    []Item
	Stubs    []*StubSaving
	// PrunedTokens are those that prunings took out besides the Stubs, as the model counts them.
	PrunedTokens int64
	// Pruned says whether this very request was the first after a pruning.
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
	// MissCause is the agent's or the server's reason for a miss, if it gives one.
	MissCause string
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

// UsageEntries gives what the server reported: for the response first, and then for its own work.
func (b Bill) UsageEntries() []store.Entry {
	if b.Usage == nil {
		return []store.Entry{b.entry(store.LineUnmetered, 1, tokens.Usage{})}
	}
	entries := []store.Entry{b.entry(store.LineUsage, 1, *b.Usage)}
	for _, side := range b.SideUsage {
		b.Model = side.Model
		entries = append(entries, b.entry(store.LineUsage, 0, side.Usage))
	}
	return entries
}

// entry is at the prices of a request with this usage.
func (b Bill) entry(line string, count int64, usage tokens.Usage) store.Entry {
	return store.Entry{
		Run: b.Run, Conversation: b.Conversation, Lot: b.Lot, At: b.At, Model: b.Model, LongCache: b.LongCache, Subscription: b.Subscription,
		LongPrompt: savings.IsLongPrompt(b.Model, usage), Priority: wire.IsFastTier(b.AskedTier, b.ServedTier, b.Subscription),
		Line: line, Count: count, Tokens: usage,
	}
}
