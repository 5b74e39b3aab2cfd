package prune

import (
	"cmp"
	"context"
	"strings"
	"time"

	"everestagi.com/everest/internal/state/config"
)

// A Policy says when pruning a live conversation pays.
type Policy struct {
	Settings config.History
	Scorer   Scorer
	// WritePremium gives (write - read) / read for a model's prompt cache, or 0 if its prices are not known.
	WritePremium func(model string) float64
}

// A Gauge follows one conversation's size and pace.
type Gauge struct {
	LastResponse time.Time
	// Tokens is the size of the context as the last response reported it; 0 if that is not known.
	Tokens int
	// weighedAt is the size at which pruning was last weighed.
	weighedAt int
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
	// How long a prompt is taken to stay cached when the request does not say.
	defaultCacheLife = time.Hour
)

// IsFull reports whether the context is full enough for pruning to be considered.
func (p *Policy) IsFull(model string, tokens int) bool {
	return float64(tokens) >= p.Settings.CompactAtPercent/100*float64(p.contextSize(model))
}

// CacheIsCold reports whether a prompt has left the cache after a pause. cacheLife is 0 if the request does not say.
func (p *Policy) CacheIsCold(pause, cacheLife time.Duration) bool {
	if set := p.Settings.CacheLifetime; set != nil {
		return pause > set.Duration
	}
	return pause > cmp.Or(cacheLife, defaultCacheLife)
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
	plan, err = Choose(ctx, history, p.Scorer, p.Settings)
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
	switch {
	case p.Settings.ContextTokens > 0:
		return p.Settings.ContextTokens
	case strings.Contains(model, "claude"):
		return 200_000
	}
	return 272_000
}
