package prune

import (
	"cmp"
	"context"
	"time"

	"everestagi.com/everest/internal/state/config"
	"everestagi.com/everest/internal/state/savings"
)

// A Policy says when pruning a conversation pays. Once the prompt cache has gone, it always does.
// Rewriting a warm cache is a bet on the requests to come, which is made only when the context is large.
type Policy struct {
	Settings config.History
	Scorer   Scorer
	// WritePremium gives (write - read) / read for a model's prompt cache.
	WritePremium func(model string, cacheLife time.Duration) float64
	// ContextTokens gives the size of a model's context.
	ContextTokens func(model string) int
}

// A Gauge follows one conversation's size and pace.
type Gauge struct {
	LastResponse time.Time
	// Tokens is the size of the context as the last response reported it; 0 if that is not known.
	Tokens int
	// OpeningTokens is the size of the first request; 0 if this process has not seen it.
	OpeningTokens int64
	// Model is the one that the last request with a history asked for.
	Model string
	// weighedAt is the size at which pruning was last weighed.
	weighedAt int
}

// IsOtherModel reports whether the conversation moves to a model that has none of it in its cache.
func (g *Gauge) IsOtherModel(model string) bool { return g.Model != "" && g.Model != model }

// NotePruning forgets the sizes, which a pruning has changed.
func (g *Gauge) NotePruning() {
	g.Tokens = 0
	g.weighedAt = 0
}

// A Moment is a conversation's state as a request is about to go.
type Moment struct {
	Model string
	// Tokens are those of the context, and OpeningTokens those of the instructions and tools at its start.
	Tokens, OpeningTokens int
	Requests              int // so far
	CacheLife             time.Duration
	CacheCold             bool
	// InPlaceOfSummary is set if the agent is about to summarise, which would rewrite the cache too.
	InPlaceOfSummary bool
}

const (
	// OpenAI promises this much. Where it keeps a prompt for longer, the usage shows that.
	defaultCacheLife = 30 * time.Minute
	// A cache that has outlasted a pause is next given this many times as long.
	patience = 1.5
	// No provider keeps a prompt for longer. A cache that seems to have was kept warm by requests that we did not see.
	longestCacheLife = 24 * time.Hour
	// WarmPauseMemory is how long a pause that a cache outlasted goes on counting, since providers change.
	WarmPauseMemory = 7 * 24 * time.Hour
)

// CacheLife gives the pause after which a prompt counts as gone from the cache. asked is 0 if the request does not say.
func (p *Policy) CacheLife(asked time.Duration) time.Duration {
	if set := p.Settings.CacheLifetime; set != nil {
		return set.Duration
	}
	return cmp.Or(asked, defaultCacheLife)
}

// CouldOutlast reports whether a cache may really have outlasted a pause.
func CouldOutlast(pause time.Duration) bool { return pause <= longestCacheLife }

// Patience gives how long to wait for a cache that has been seen to outlast a pause.
func Patience(outlasted time.Duration) time.Duration {
	return time.Duration(patience * float64(outlasted))
}

// largeContext is the size from which a warm cache may be rewritten. Claude's is larger, since its writes are
// dearer, and its thinking is lost.
func (p *Policy) largeContext(model string) int {
	window := cmp.Or(p.Settings.ContextTokens, p.ContextTokens(model))
	if percent := p.Settings.CompactAtPercent; percent != nil {
		return int(*percent / 100 * float64(window))
	}
	large := 120_000
	if savings.IsClaude(model) {
		large = 200_000
	}
	return min(large, window*3/5)
}

// IsDue reports whether to score the history now. Scoring takes time, and may cost money,
// so on a warm cache it is done again only when the context has grown by a tenth.
func (p *Policy) IsDue(gauge Gauge, moment Moment) bool {
	next := max(p.largeContext(moment.Model), gauge.weighedAt*11/10)
	if limit := p.hugeContext(moment.Model); gauge.weighedAt < limit {
		next = min(next, limit)
	}
	return moment.CacheCold || moment.InPlaceOfSummary || moment.Tokens >= next
}

// hugeContext is on its way to a summary, so a pruning need not pay for itself there.
func (p *Policy) hugeContext(model string) int { return p.largeContext(model) * 7 / 5 }

// Weigh makes a plan, and reports whether carrying it out now would lower the bill.
func (p *Policy) Weigh(ctx context.Context, gauge *Gauge, history History, moment Moment) (plan Plan, pays bool, err error) {
	gauge.weighedAt = moment.Tokens
	settings := p.Settings
	if moment.CacheCold && settings.MinReductionRatio == nil {
		settings.MinReductionRatio = new(leastColdReduction)
	}
	plan, err = Choose(ctx, history, p.Scorer, settings)
	if err != nil {
		return Plan{}, false, err
	}
	removed := float64(plan.Removed) * savings.TokensPerByte(moment.Model)
	switch {
	case moment.InPlaceOfSummary: // with less room the summary would come all the same, and soon
		return plan, removed >= leastReduction*float64(moment.Tokens), nil
	case moment.CacheCold, moment.Tokens >= p.hugeContext(moment.Model):
		return plan, true, nil
	}
	// What stays is written to the cache again, and what goes is spared on each request to come.
	// Those are taken to be half as many as there have been.
	rewritten := float64(moment.Tokens-moment.OpeningTokens) - removed
	return plan, rewritten*p.WritePremium(moment.Model, moment.CacheLife) < removed*float64(moment.Requests)/2, nil
}
