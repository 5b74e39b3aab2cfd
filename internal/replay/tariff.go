package replay

import (
	"slices"
	"time"

	"everestagi.com/everest/internal/request/wire"
	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/text/tokens"
)

const (
	// preambleTokens stand for the agent's instructions and tools, where no usage was recorded.
	preambleTokens = 10_000
	perMillion     = 1e-6
)

// A tariff is what a request cost without Everest, and what a token more or less would have cost in it. All is in dollars.
type tariff struct {
	bill float64
	// charges make up the bill. The first is for the answer to the request.
	charges               []store.Entry
	fresh, cached, output float64
	// cachedItems counts the first items of the thread, which the prompt cache held.
	cachedItems int
	// otherTokens are those that are in no item: the instructions, the tools and the model's reasoning.
	otherTokens int
	// recorded is set if the bill is from the transcript's own usage, and priced if it is also at the model's own prices.
	recorded, priced bool
	// longCacheGain is what Claude's one-hour cache would have saved, if the request had the other one.
	longCacheGain float64
}

// price gives each request its tariff.
func (th *thread) price(prices savings.Prices, cacheLife time.Duration) {
	seen := 0 // the items that the last request held
	for n := range th.requests {
		r := &th.requests[n]
		var replies []wire.Reply
		for _, item := range th.items[r.answer:r.answerEnd] {
			replies = append(replies, item.Replies...)
		}
		if len(replies) > 0 {
			r.tariff = th.recordedTariff(*r, seen, replies, prices)
		} else {
			r.tariff = th.estimatedTariff(*r, seen, cacheLife)
		}
		seen = r.answer
	}
}

// estimatedTariff covers the input alone, because a transcript lacks the reasoning that is most of the output.
func (th *thread) estimatedTariff(r request, seen int, cacheLife time.Duration) tariff {
	rates := savings.TypicalRates
	t := tariff{
		fresh: rates.CacheWrite * perMillion, cached: rates.Cached * perMillion, output: rates.Output * perMillion,
		otherTokens: preambleTokens,
	}
	if r.pause <= cacheLife {
		t.cachedItems = seen
	}
	usage := tokens.Usage{Cached: int64(preambleTokens + th.tokensOf(0, t.cachedItems)), CacheWrite: int64(th.tokensOf(t.cachedItems, r.answer))}
	t.charges = []store.Entry{{Line: store.LineUsage, Count: 1, Tokens: usage}} // with no model, it is at the typical rates
	t.bill = rates.Cost(usage, false)
	return t
}

// recordedTariff takes the first reply to be the answer to the request. Any other, such as a compaction, only adds to the bill.
func (th *thread) recordedTariff(r request, seen int, replies []wire.Reply, prices savings.Prices) tariff {
	t := tariff{recorded: true, priced: true, cachedItems: seen}
	charge := func(reply wire.Reply, model string, usage tokens.Usage) savings.Rates {
		entry := store.Entry{
			Line: store.LineUsage, Tokens: usage,
			Model: model, LongCache: reply.LongCache, LongPrompt: savings.IsLongPrompt(model, usage), Priority: wire.IsPriority("", reply.Tier),
		}
		t.charges = append(t.charges, entry)
		rates, priced := prices.OfEntry(entry)
		if !priced {
			rates = savings.TypicalRates
			t.priced = false
		}
		t.bill += rates.Cost(usage, false)
		return rates
	}
	var rates savings.Rates
	for _, reply := range slices.Backward(replies) {
		for _, side := range reply.SideUsage {
			charge(reply, side.Model, side.Usage)
		}
		rates = charge(reply, reply.Model, *reply.Usage)
	}

	slices.Reverse(t.charges)
	t.charges[0].Count = 1
	answer := replies[0]
	usage := *answer.Usage
	freshTokens := usage.Uncached + usage.CacheWrite
	t.cached = rates.Cached * perMillion
	t.output = rates.Output * perMillion
	t.fresh = rates.Input * perMillion
	if freshTokens > 0 {
		t.fresh = rates.Cost(tokens.Usage{Uncached: usage.Uncached, CacheWrite: usage.CacheWrite}, false) / float64(freshTokens)
	}
	// A cache holds the start of a prompt, so what it has lost is the end. A smaller loss cannot be told from new reasoning.
	if freshTokens > usage.Cached {
		for t.cachedItems > 0 && int64(th.tokensOf(t.cachedItems-1, r.answer)) <= freshTokens {
			t.cachedItems--
		}
	}
	t.otherTokens = int(usage.Input()) - th.tokensOf(0, r.answer)
	if t.otherTokens < 0 {
		// The model was sent less than the transcript holds, perhaps by Everest. Nothing can be saved on tokens that the bill lacks.
		t.bill += float64(-t.otherTokens) * t.cached
		t.charges[0].Tokens.Cached += int64(-t.otherTokens)
		t.otherTokens = 0
	}
	if savings.IsClaude(answer.Model) && !answer.LongCache {
		choice := savings.CacheChoice(usage, savings.ShortCacheLife, r.pause, int64(th.tokensOf(seen, r.answer)))
		t.longCacheGain, _ = prices.LongCacheGain(answer.Model, choice) // it is 0 for a model with no price
	}
	return t
}
