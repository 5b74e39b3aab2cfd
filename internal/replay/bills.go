package replay

import (
	"cmp"
	"time"

	"everestagi.com/everest/internal/agent/transcript"
	"everestagi.com/everest/internal/request/ledger"
	"everestagi.com/everest/internal/request/rewrite"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/usage"
	"everestagi.com/everest/internal/text/tokens"
)

const (
	// preambleTokens stand for the agent's instructions and tools, where no usage was recorded.
	preambleTokens = 10_000
	// defaultCacheLife is how long a provider is taken to keep an unused prompt, unless the agent's format knows better.
	defaultCacheLife = time.Hour
)

// bill gives each request the bill that it had without Everest. If asModel is set, that is at the prices of this model.
func (th *thread) bill(asModel string) {
	life := cmp.Or(th.Format.CacheLife, defaultCacheLife)
	seen := 0 // the items that the last request held
	for n := range th.requests {
		r := &th.requests[n]
		var pause time.Duration
		if n > 0 && !th.requests[n-1].at.IsZero() {
			pause = r.at.Sub(th.requests[n-1].at)
		}
		if len(r.replies) == 0 {
			r.bill = th.estimate(*r, seen, pause <= life)
		} else {
			r.takeReplies(asModel)
		}
		// A response that wrote nothing does not say which cache it had.
		if savings.IsClaude(r.bill.Model) && r.bill.Usage.CacheWrite > 0 {
			life = savings.ShortCacheLife
			if r.bill.LongCache {
				life = savings.LongCacheLife
			}
		}
		r.bill.HoldsHistory = true
		r.bill.Cache = ledger.Cache{
			Life: life, Pause: pause, OpeningTokens: th.requests[0].bill.Usage.Input(), NewTokens: th.tokensOf(seen, r.answer),
		}
		if n == 0 {
			r.bill.Cache.NewTokens = r.bill.Usage.Input()
		}
		// Claude Code did not always compact by itself. Where another agent did, the transcript shows it.
		if th.Format.Way == rewrite.ByPlugin {
			r.bill.CompactsAt = savings.ClaudeCompactsAt
		}
		seen = r.answer
	}
}

// estimate covers the input alone, because a transcript lacks the reasoning that is most of the output. With no model, it is at typical rates.
func (th *thread) estimate(r request, seen int, isWarm bool) ledger.Bill {
	if !isWarm {
		seen = 0
	}
	return ledger.Bill{Usage: &tokens.Usage{Cached: preambleTokens + th.tokensOf(0, seen), CacheWrite: th.tokensOf(seen, r.answer)}}
}

func (r *request) takeReplies(asModel string) {
	billOf := func(reply transcript.Reply) ledger.Bill {
		return ledger.Bill{
			Model: cmp.Or(asModel, reply.Model), LongCache: reply.LongCache, ServedTier: reply.Tier,
			Usage: reply.Usage, SideUsage: reply.SideUsage, Effort: reply.Effort,
		}
	}
	answer := r.replies[0]
	r.bill = billOf(answer)
	r.setup = usage.Setup{Model: answer.Model, Effort: answer.Effort, MissCause: answer.MissCause}
	for _, other := range r.replies[1:] {
		for _, entry := range billOf(other).UsageEntries() {
			entry.Count = 0
			r.alongside = append(r.alongside, entry)
		}
	}
}
