package prune

import (
	"cmp"
	"context"
	"time"

	"everestagi.com/everest/internal/state/config"
)

// A Policy says when pruning a live conversation pays. Once the prompt cache has gone, it always does.
// Rewriting a warm cache is a bet on the requests to come, and is made only if Settings.Prune asks for it.
type Policy struct {
	Settings config.History
	Scorer   Scorer
	// WritePremium gives (write - read) / read for a model's prompt cache, or 0 if its prices are not known.
	WritePremium func(model string) float64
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
	// weighedAt is the size at which pruning was last weighed.
	weighedAt int
}

// NotePruning forgets the sizes, which a pruning has changed.
func (g *Gauge) NotePruning() {
	g.Tokens = 0
	g.weighedAt = 0
}

// A Moment is a conversation's state as a request is about to go.
type Moment struct {
	Model     string
	Tokens    int // in the context
	Requests  int // so far
	CacheCold bool
}

const (
	// Agents compact on their own at about this share of the context.
	compactionShare = 0.9
	// OpenAI promises 30 minutes, and often keeps a prompt for longer. After an hour it has nearly always gone.
	defaultCacheLife = time.Hour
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

// IsDue reports whether pruning is to be considered at all.
func (p *Policy) IsDue(moment Moment) bool {
	isFull := float64(moment.Tokens) >= p.Settings.CompactAtPercent/100*float64(p.contextSize(moment.Model))
	return moment.CacheCold || p.Settings.Prune && isFull
}

// ShouldWeigh reports whether to score the history now. Scoring takes time, and may cost money,
// so on a warm cache it is done again only when the context has grown by a tenth of its size.
func (p *Policy) ShouldWeigh(gauge *Gauge, moment Moment) bool {
	if !moment.CacheCold && gauge.weighedAt > 0 && moment.Tokens < gauge.weighedAt+p.contextSize(moment.Model)/10 {
		return false
	}
	gauge.weighedAt = moment.Tokens
	return true
}

// Weigh makes a plan, and reports whether carrying it out now would lower the bill.
func (p *Policy) Weigh(ctx context.Context, history History, moment Moment) (plan Plan, pays bool, err error) {
	settings := p.Settings
	if moment.CacheCold && settings.MinReductionRatio == nil {
		settings.MinReductionRatio = new(leastColdReduction)
	}
	plan, err = Choose(ctx, history, p.Scorer, settings)
	if err != nil {
		return Plan{}, false, err
	}
	return plan, moment.CacheCold || p.paysOnWarmCache(history, plan, moment), nil
}

// paysOnWarmCache sets the cost of writing the kept text to the cache again
// against the cache reads that are saved on the requests still to come.
func (p *Policy) paysOnWarmCache(history History, plan Plan, moment Moment) bool {
	premium := p.WritePremium(moment.Model)
	if premium <= 0 {
		return false
	}
	// Whatever comes before the first change stays cached.
	rewritten := history.Bytes() - plan.Removed
	for i := 0; plan.Choices[i].Outcome == Keep; i++ {
		rewritten -= len(history.Pairs[i].Call.Arguments) + len(history.Pairs[i].Result)
	}
	requestsToBreakEven := float64(rewritten) / float64(plan.Removed) * premium
	return requestsToBreakEven < p.requestsToCome(moment)
}

// requestsToCome guesses how many more requests will carry this history. It ends when the agent
// compacts or when the user stops, and we guess that the user makes half as many requests again.
func (p *Policy) requestsToCome(moment Moment) float64 {
	tokensPerRequest := float64(moment.Tokens) / float64(moment.Requests)
	untilCompaction := (compactionShare*float64(p.contextSize(moment.Model)) - float64(moment.Tokens)) / tokensPerRequest
	return min(float64(moment.Requests)/2, untilCompaction)
}

func (p *Policy) contextSize(model string) int {
	return cmp.Or(p.Settings.ContextTokens, p.ContextTokens(model))
}
