package ledger

import (
	"cmp"
	"slices"
	"time"

	"everestagi.com/everest/internal/state/savings"
	"everestagi.com/everest/internal/state/store"
	"everestagi.com/everest/internal/state/usage"
	"everestagi.com/everest/internal/text/tokens"
)

// An Account works out what Everest saves in one conversation, be that live or replayed. It starts from a request as
// today's agent would send it, pulls one lever after another, and credits each with the change in the price. Only one
// of those requests was really made, the last or the first. Its usage tells what the cache would have held for the others.
//
// The zero value is ready.
type Account struct {
	// These are of the last request that was really made.
	model string
	input int64
	// unshared is the part of the first request that no other conversation had put in the cache.
	unshared int64
	// ownContext is the size of the agent's own last request, if it would have compacted where Everest did not. Otherwise it is 0.
	ownContext int64
	// ahead is how much it would have gathered since then, by the time that the real conversation compacted too.
	ahead int64
	// setup is that of the last request whose usage has been shared out.
	setup usage.Setup
}

// Book gives the entries for a request that went through Everest: the usage, and then what each lever saved.
func (a *Account) Book(bill Bill) []store.Entry {
	entries := bill.UsageEntries()
	if bill.Usage == nil {
		return entries
	}
	e := a.observe(bill)
	if bill.Cache.Life > 0 {
		choice := bill.entry(store.LineCacheChoice, 1, *bill.Usage)
		choice.Tokens = savings.CacheChoice(*bill.Usage, bill.Cache.Life, bill.Cache.Pause, e.real.added)
		entries = append(entries, choice)
	}
	e.real.isRewritten = bill.Pruned != NotPruned
	if bill.Usage.Input() > bill.CompactsAt { // so the user has set a larger window
		e.compactsAt = 0
	}
	levers := e.levers()
	if a.ahead > 0 && bill.HoldsHistory {
		levers = append(levers, lever{line: laterCompactionLine(levers), removes: a.ahead})
	}
	own := request{input: e.real.input, added: e.real.added, cacheLife: e.real.cacheLife, isUnmade: e.isRetrieval()}
	if bill.HasOurLongCache {
		own.cacheLife = savings.ShortCacheLife
	}
	for _, each := range levers {
		own.input += each.removes
		own.added += each.removesNew
	}
	if size, _ := e.afterCompactions(own); bill.HoldsHistory && size < own.input {
		a.ownContext = size
	}
	if bill.FollowsLongScript {
		entries = append(entries, e.sparedPoll(own))
	}
	saved, _ := e.pull(own, levers)
	return append(entries, saved...)
}

// laterCompactionLine says which lever has put the agent's compaction off: the one that removes most.
func laterCompactionLine(levers []lever) string {
	if len(levers) == 0 {
		return store.LinePruning
	}
	return slices.MaxFunc(levers, func(a, b lever) int { return cmp.Compare(a.removes, b.removes) }).line
}

// A Past is what a replay knows of a request that went without Everest.
type Past struct {
	// CacheLife is what today's agent would ask for, if that is not what was recorded.
	CacheLife time.Duration
	// IsOutdated is set for a poll that today's agent would not need, and IsSpared for one that it would not with our settings.
	IsOutdated, IsSpared bool
}

// Project gives the entries that Book would have, had a past request gone through Everest.
func (a *Account) Project(bill Bill, past Past) []store.Entry {
	// The request for an original is made up, and says nothing of the conversation's course.
	if (exchange{Bill: bill}).isRetrieval() {
		a = new(*a)
	}
	e := a.observe(bill)
	e.isImagined = e.isRetrieval()
	own := e.real
	own.cacheLife = cmp.Or(past.CacheLife, own.cacheLife)
	own.isUnmade = past.IsOutdated || e.isRetrieval()
	levers := e.levers()
	if past.IsSpared {
		levers = slices.Insert(levers, 0, lever{line: store.LineWaits, change: func(r *request) { r.isUnmade = true }})
	}
	saved, last := e.pull(own, levers)
	entries := bill.UsageEntries()
	entries[0] = e.entryOf(last)
	return append(entries, saved...)
}

// observe takes note of a request that was really made.
func (a *Account) observe(bill Bill) exchange {
	input := bill.Usage.Input()
	e := exchange{Bill: bill, compactsAt: bill.CompactsAt, isOtherModel: a.model != "" && a.model != bill.Model}
	e.real = request{input: input, added: min(input, bill.Cache.NewTokens), cacheLife: bill.Cache.Life}
	switch {
	case !bill.HoldsHistory:
		e.real.added = input - bill.Usage.Cached
	case a.input > 0 && input >= a.input:
		e.real.added = input - a.input
	case input < a.input && bill.Pruned == NotPruned: // the agent has compacted
		a.ahead = max(0, a.ownContext-input)
	}
	e.opening = bill.Cache.OpeningTokens
	if a.input == 0 && input == e.opening { // this is the first request
		a.unshared = input - bill.Usage.Cached
	}
	e.shared = e.opening - a.unshared
	if bill.HoldsHistory {
		a.model, a.input, a.ownContext = bill.Model, input, 0
	}
	return e
}

// A lever is one thing that Everest does to a request.
type lever struct {
	line string
	// count is of the results that it acts on for the first time.
	count int64
	// removes is how many tokens it takes out, and removesNew how many of those the last request lacked. Both may be negative.
	removes, removesNew int64
	change              func(*request) // optional
}

// levers lists them in the order in which they are credited. Every decision has been counted.
func (e exchange) levers() (levers []lever) {
	if e.HasOurLongCache {
		levers = append(levers, lever{line: store.LineLongCache, change: func(r *request) { r.cacheLife = savings.LongCacheLife }})
	}
	if e.Overhead > 0 {
		levers = append(levers, lever{line: store.LineOverhead, removes: -e.scaled(e.Overhead)})
	}
	retrieval := lever{line: store.LineRetrieval}
	if e.isRetrieval() {
		retrieval.change = func(r *request) { r.isUnmade = false }
	}
	for _, item := range e.Items {
		decision := item.Decision
		if decision.Retrieves != "" {
			retrieval.add(-e.scaled(decision.TokensAfter), item.IsNew)
			if item.IsNew {
				retrieval.count++
			}
			continue
		}
		at := slices.IndexFunc(levers, func(each lever) bool { return each.line == decision.Kind })
		if at < 0 {
			at = len(levers)
			levers = append(levers, lever{line: decision.Kind})
		}
		levers[at].add(e.scaled(decision.TokensBefore-decision.TokensAfter), item.IsNew)
		// A result that has only gained a hint is paid for, and was not shortened.
		if item.IsNew && decision.TokensAfter <= decision.TokensBefore {
			levers[at].count++
		}
	}
	pruning := lever{line: store.LinePruning, removes: e.PrunedTokens, change: func(r *request) { r.isRewritten = e.Pruned != NotPruned }}
	for _, stub := range e.Stubs {
		pruning.removes += e.scaled(int(stub.count()))
	}
	if pruning.removes != 0 || e.Pruned != NotPruned {
		levers = append(levers, pruning)
	}
	if retrieval.removes != 0 || retrieval.count > 0 {
		levers = append(levers, retrieval)
	}
	return levers
}

func (l *lever) add(removed int64, isNew bool) {
	l.removes += removed
	if isNew {
		l.removesNew += removed
	}
}

// pull gives what each lever saves on a request, and the request as it then stands.
func (e exchange) pull(r request, levers []lever) (saved []store.Entry, last request) {
	before := e.entryOf(r)
	for _, each := range levers {
		r.input -= each.removes
		r.added -= each.removesNew
		if each.change != nil {
			each.change(&r)
		}
		after := e.entryOf(r)
		saving := before
		saving.Line, saving.Count = each.line, each.count
		if before.PriceLabel() == after.PriceLabel() {
			saving.Tokens = before.Tokens.Minus(after.Tokens)
		} else {
			cost := after
			cost.Line, cost.Count = each.line, 0
			cost.Tokens = tokens.Usage{}.Minus(after.Tokens)
			saved = append(saved, cost)
		}
		saved = append(saved, saving)
		before = after
	}
	return saved, r
}

// sparedPoll is the least that the agent would have spent before a request of its own, on waiting for a script.
func (e exchange) sparedPoll(own request) store.Entry {
	const pollTokens = 30
	input, _ := e.afterCompactions(own)
	return e.entry(store.LineWaits, 0, tokens.Usage{Cached: max(0, input-own.added), Output: pollTokens})
}

func (item Item) isNewRetrieval() bool {
	return item.IsNew && item.Decision.Retrieves != "" && item.Decision.TokensBefore > 0
}

// isRetrieval reports whether the request brings an original back. Without Everest it would not have been made.
func (e exchange) isRetrieval() bool { return slices.ContainsFunc(e.Items, Item.isNewRetrieval) }
